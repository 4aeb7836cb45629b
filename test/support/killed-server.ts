// A client of an `outlast serve` that can be killed at any moment, and is then started again on its port.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { reservePort } from "./ports.js";
import { startServer } from "./server.js";

export async function startKilledServer(stack) {
  const port = String(await reservePort());
  let up = startServer(stack, "--port", port);
  await up;
  /** The events of each stream that is open. */
  const streams = new Set<unknown[]>();
  const counts = { repeated: 0, resumed: 0 };

  /** Only a kill may break a connection. */
  async function untilNotKilled(ask) {
    for (let isRepeat = false; ; isRepeat = true) {
      const asked = up;
      try {
        return await ask(await asked, isRepeat);
      } catch (error) {
        if (asked === up || !/^(ECONN|EPIPE)/.test(error.code)) throw error;
      }
    }
  }

  function api(path, body?) {
    return untilNotKilled(async (server, isRepeat) => {
      if (isRepeat) counts.repeated++;
      const { status, json } = await server.api(path, body);
      // The killed server may have stored the answer.
      const isAnswered = isRepeat && status === 409 && /\/(answer|approve)$/.test(path);
      if (!isAnswered) expect(status, `${path}: ${JSON.stringify(json)}`).toBe(200);
      return json;
    });
  }

  /** Reads a tree's stream until it has caught up with the run's end. It must have given the journal, exactly. */
  async function follow(id) {
    const { runs } = stack.outlast;
    await expect.poll(() => runs.get(id), { interval: 300, timeout: 600_000 }).toBeDefined();
    const received = [];
    const journal = [];
    await untilNotKilled(async (server) => {
      const last = received.at(-1)?.id;
      const stream = await server.listen(`/runs/${id}/events?tree=true`, last ? { "Last-Event-ID": last } : {});
      if (last) counts.resumed++;
      const closed = stream.ended.then(() => expect.unreachable(`The server ended the stream of ${id}.`));
      const until = async (isMet) => {
        while (!(await isMet())) await Promise.race([closed, sleep(300)]);
      };
      closed.catch(() => undefined);
      streams.add(stream.events);
      try {
        await until(async () => !["running", "waiting"].includes((await runs.get(id)).status));
        journal.length = 0;
        for await (const event of runs.events(id, { tree: true })) journal.push(event);
        await until(() => Number(stream.events.at(-1)?.id ?? last) >= journal.at(-1).seq);
      } finally {
        streams.delete(stream.events);
        received.push(...stream.events);
        stream.close();
      }
    });
    const upToEnd = received.filter((event) => Number(event.id) <= journal.at(-1).seq);
    expect(upToEnd, `The stream of ${id}`).toEqual(
      journal.map((event) => ({ id: String(event.seq), data: JSON.stringify(event) })),
    );
  }

  /** In the middle of a stream. */
  async function kill() {
    await expect.poll(() => [...streams].some((events) => events.length > 0)).toBe(true);
    const { child } = await up;
    child.kill("SIGKILL");
    up = child.then(({ signal, stderr }) => {
      expect([signal, stderr]).toEqual(["SIGKILL", expect.not.stringContaining("failed:")]);
      return startServer(stack, "--port", port);
    });
    await up;
  }

  return { api, follow, kill, counts, stop: async () => (await up).stop() };
}
