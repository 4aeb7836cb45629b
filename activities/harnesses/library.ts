// Shared by the harnesses that are libraries: they have only lent tools, and can use any of Outlast's models.
import { PROVIDERS, parseModel, UsageError } from "#engine";
import { findPeer, installCommand, loadPeer, type Peer } from "../../lib/system/peers.js";
import type { Harness } from "./harness.js";
import type { Relay } from "./relay.js";

type Described = Pick<Harness, "name" | "summary">;

const BACKENDS: Harness["backends"] = {
  direct(id) {
    const { name, provider } = parseModel(id);
    if (provider === "mock" || PROVIDERS[provider].kind === "agent")
      throw new UsageError(`${name} is an agent and not a model, so it cannot be given to another agent's loop.`);
    if (provider === "replay") throw new UsageError(`${name} can be played only by Outlast's own loop.`);
    return name;
  },
  openrouter: (id) => `openrouter/${id}`,
  bedrock: (id) => `bedrock/${id}`,
  local: (id) => `local/${id}`,
};

export function libraryHarness(
  described: Described & Pick<Harness, "install" | "isInstalled">,
  loop: (relay: Relay) => Promise<void>,
): Harness {
  return {
    ...described,
    backends: BACKENDS,
    access: ["lent"],
    metered: true,
    reattaches: false,
    async run(turn) {
      const relay = new (await import("./relay.js")).Relay(turn);
      await loop(relay).finally(() => relay.throwIfFailed());
    },
  };
}

/** A library that runs in the worker, from an optional peer dependency. `Sdk` is the part of its API that is used. */
export function peerHarness<Sdk>(
  { peer, ...described }: Described & { peer: Peer },
  loop: (sdk: Sdk, relay: Relay) => Promise<void>,
): Harness {
  return libraryHarness(
    {
      ...described,
      install: (variables) => installCommand([peer], variables),
      isInstalled: (variables) => findPeer(peer, variables) !== undefined,
    },
    async (relay) => loop(await loadPeer<Sdk>(peer, relay.turn.environment.settings), relay),
  );
}
