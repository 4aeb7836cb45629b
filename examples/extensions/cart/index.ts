// Fills a shopping cart, and leaves the checkout to you. Copy this folder to `extensions/` in the configuration folder.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, type Registry, z } from "outlast/extension";
import { type Cart, Declined, type Found, Storefront } from "./storefront.ts";

const MOST_RUNS = 100;

interface Visit {
  open?: string;
  /** The last search. */
  found: Found[];
}

/** A run begins from the latest visit, and then keeps its own, so that another's search cannot change what "2" means. */
interface Memory extends Visit {
  visits?: Array<Visit & { run?: string }>;
  cookies: Record<string, Record<string, string>>;
}

const addition = z.object({
  item: z.union([z.int(), z.string()]).describe("A number or an exact title from the last cart_find"),
  qty: z.int().min(1).max(99).default(1),
  variant: z.string().optional().describe("Its exact title, where the product has several"),
});
const removal = z.object({ line: z.int().min(1).describe("A number from cart_show") });

export function setup(reg: Registry): void {
  const stores = (process.env.CART_STORES ?? "")
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(originOf);
  if (stores.length === 0) throw new Error("Set CART_STORES to your stores' addresses, separated by commas.");

  /** Gives `work` the open store, and saves what it learnt even if it fails. */
  async function shopping<T>(
    agent: Agent,
    work: (store: Storefront, visit: Visit) => Promise<T>,
    url?: string,
  ): Promise<T> {
    const path = join(agent.storage, "memory.json");
    const recall = (): Memory =>
      existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : { found: [], cookies: {} };
    const memory = recall();
    const { open, found } = memory.visits?.find(({ run }) => run && run === agent.run) ?? memory;
    const visit: Visit = { open, found };
    const origin = url ? originOf(url) : (stores.find((store) => store === open) ?? stores[0] ?? "");
    if (!stores.includes(origin)) throw new Error(`The user allows only these stores: ${stores.join(", ")}.`);
    if (origin !== open) Object.assign(visit, { open: origin, found: [] });
    const cookies = memory.cookies[origin] ?? {};
    try {
      return await work(new Storefront(origin, cookies, agent.signal), visit);
    } finally {
      // Another run may have saved meanwhile.
      const latest = recall();
      const others = (latest.visits ?? []).filter(({ run }) => run !== agent.run).slice(-MOST_RUNS);
      const visits = [...others, { ...visit, run: agent.run }];
      const saved: Memory = { ...visit, visits, cookies: { ...latest.cookies, [origin]: cookies } };
      writeFileSync(`${path}.${process.pid}`, JSON.stringify(saved));
      renameSync(`${path}.${process.pid}`, path);
    }
  }
  const show = async (store: Storefront): Promise<string> => shown(store, await store.cart());

  reg.tool({
    name: "cart_stores",
    description: "List the stores that the user shops at. The first is open until cart_open picks another.",
    effect: "read",
    run: () => stores.join("\n"),
  });
  reg.tool({
    name: "cart_open",
    description: "Shop at one of cart_stores from now on, and see its cart.",
    effect: "read",
    input: z.object({ url: z.string().min(1) }),
    run: ({ url }, agent) => shopping(agent, show, url),
  });
  reg.tool({
    name: "cart_find",
    description: "Search the open store for products.",
    effect: "read",
    input: z.object({ query: z.string().trim().min(1), limit: z.int().min(1).max(10).default(10) }),
    run: ({ query, limit }, agent) =>
      shopping(agent, async (store, visit) => {
        visit.found = await store.search(query, limit);
        const lines = visit.found.map(
          ({ title, price, available }, index) => `${index + 1}. ${title}, ${price}${available ? "" : " (sold out)"}`,
        );
        return lines.join("\n") || "Nothing was found.";
      }),
  });
  reg.tool({
    name: "cart_show",
    description: "Show the cart, and a link that opens it in the user's browser. Only the user can check out.",
    effect: "read",
    run: (_, agent) => shopping(agent, show),
  });
  reg.tool({
    name: "cart_add",
    description: "Put a product in the cart. If the result is unverified, call cart_show before you try again.",
    input: addition,
    preview: (args, agent) =>
      shopping(agent, async (store, { found }) => {
        const { title, price } = await chosen(store, found, args);
        return `Add ${args.qty} × ${title}, ${money(price, await store.cart())} each, at ${store.origin}.`;
      }),
    run: (args, agent) =>
      shopping(agent, async (store, { found }) => add(store, await chosen(store, found, args), args.qty)),
  });
  reg.tool({
    name: "cart_remove",
    description: "Take a whole line out of the cart.",
    input: removal,
    preview: ({ line }, agent) =>
      shopping(agent, async (store) => {
        const { quantity, title } = await lineOf(store, line);
        return `Remove ${quantity} × ${title} at ${store.origin}.`;
      }),
    run: ({ line }, agent) =>
      shopping(agent, async (store) => shown(store, await store.remove((await lineOf(store, line)).key))),
  });
  reg.command("cart", (agent) => shopping(agent, show), { help: "show the shopping cart" });
}

function originOf(address: string): string {
  const url = address.includes("://") ? address : `https://${address}`;
  if (!URL.canParse(url)) throw new Error(`${address} is not a store's address.`);
  return new URL(url).origin;
}

/** Never a guess: a near title or an unnamed size would buy the wrong thing. */
async function chosen(
  store: Storefront,
  found: Found[],
  { item, variant }: z.output<typeof addition>,
): Promise<{ id: number; title: string; price: number }> {
  const [hit, twin] = found.filter(({ title }, index) => title === item || String(index + 1) === String(item));
  if (!hit || twin) throw new Error(`${item} is not exactly one product of the last cart_find. Give its number there.`);
  const { title, variants } = await store.product(hit.handle);
  const [one, other] = variants.filter((known) => variant === undefined || known.title === variant);
  if (!one || other) throw new Error(`Name a variant of ${title}: ${variants.map((known) => known.title).join(", ")}.`);
  return { ...one, title: variants.length > 1 ? `${title} (${one.title})` : title };
}

/** The cart itself says what happened, since a store can fail after adding, or add only what is in stock. */
async function add(store: Storefront, { id, title }: { id: number; title: string }, wanted: number): Promise<string> {
  const held = async (): Promise<number> =>
    (await store.cart()).items.reduce((sum, line) => sum + (line.variant_id === id ? line.quantity : 0), 0);
  const before = await held();
  const failure = await store.add(id, wanted).catch((error: Error) => error);
  const gained = (await held().catch(() => before)) - before;
  const why = failure ? ` ${failure.message}` : "";
  if (gained > 0) return `Added ${gained} × ${title}.${gained < wanted ? why : ""}`;
  if (failure instanceof Declined) throw new Error(`Not added.${why}`);
  throw new Error(`Unverified: ${title} has not been seen in the cart.${why}`);
}

async function lineOf(store: Storefront, number: number): Promise<Cart["items"][number]> {
  const line = (await store.cart()).items[number - 1];
  if (!line) throw new Error(`The cart has no line ${number}. See cart_show.`);
  return line;
}

function shown({ origin }: Storefront, cart: Cart): string {
  if (cart.items.length === 0) return `The cart at ${origin} is empty.`;
  const lines = cart.items.map(
    ({ quantity, title, line_price }, index) => `${index + 1}. ${quantity} × ${title}, ${money(line_price, cart)}`,
  );
  const link = `${origin}/cart/${cart.items.map((line) => `${line.variant_id}:${line.quantity}`).join(",")}?storefront=true`;
  return [...lines, `Total: ${money(cart.total_price, cart)}`, link].join("\n");
}

/** The API counts in hundredths, whatever the currency. */
function money(hundredths: number, { currency }: Cart): string {
  return `${(hundredths / 100).toFixed(2)} ${currency}`;
}
