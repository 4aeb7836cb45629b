import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { example, install } from "../support/extensions.js";
import { test, tool } from "../support/pooled-stack.js";

const variant = (id, title, price) => ({ id, title, price, available: true });
const PRODUCTS = [
  { handle: "coat", title: "Rain Coat", variants: [variant(1, "Small", 12900), variant(2, "Large", 13900)] },
  { handle: "hat", title: "Rain Hat", variants: [variant(3, "Default Title", 950)] },
  { handle: "boot", title: "Rain Boot", variants: [variant(4, "Default Title", 100)] },
];

/** The part of Shopify's Ajax API that the cart uses. The large coat is sold out, and adding the boot drops the connection. */
async function storefront() {
  const carts = new Map();
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://store");
    const token = /cart=(\d+)/.exec(request.headers.cookie)?.[1] ?? String(carts.size);
    const items = carts.get(token) ?? [];
    carts.set(token, items);
    const send = (body, status = 200) =>
      response.writeHead(status, { "set-cookie": `cart=${token}; path=/` }).end(JSON.stringify(body));
    const body = request.method === "POST" && (await json(request));
    if (pathname === "/search/suggest.json") {
      const hits = PRODUCTS.filter(({ title }) => title.includes(searchParams.get("q")));
      const products = hits.map((hit) => ({
        ...hit,
        available: true,
        price: (hit.variants[0].price / 100).toFixed(2),
      }));
      return send({ resources: { results: { products } } });
    }
    if (pathname.startsWith("/products/"))
      return send(PRODUCTS.find(({ handle }) => pathname.endsWith(`/${handle}.js`)));
    if (pathname === "/cart/add.js") {
      const [{ id, quantity }] = body.items;
      if (id === 2) return send({ status: 422, message: "Cart Error", description: "It is sold out." }, 422);
      if (id === 4) return response.destroy();
      const { title, variants } = PRODUCTS.find((product) => product.variants.some((known) => known.id === id));
      items.push({ key: `${id}:k`, variant_id: id, title, quantity, line_price: variants[0].price * quantity });
      return send({ items: items.slice(-1) });
    }
    if (pathname === "/cart/change.js" && body.quantity === 0)
      items.splice(
        items.findIndex(({ key }) => key === body.id),
        1,
      );
    send({ items, currency: "EUR", total_price: items.reduce((sum, { line_price }) => sum + line_price, 0) });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, carts };
}

test("the cart example finds, adds, shows and removes, and changes nothing without approval", async ({ stack }) => {
  const { origin, carts } = await storefront();
  for (const file of ["cart/index.ts", "cart/storefront.ts"]) install(stack, { [file]: example(`extensions/${file}`) });
  const { runs, extensions } = stack.outlast;
  expect((await extensions.list()).broken[0].problem).toMatch(/Set CART_STORES/);
  stack.env.CART_STORES = origin;

  const steps = [
    [tool("cart_open", { url: origin.replace("127.0.0.1", "localhost") }), /allows only/],
    [tool("cart_find", { query: "Rain" }), /^1. Rain Coat, 129.00\n2. Rain Hat/],
    [tool("cart_add", { item: "Rain" }), /not exactly one product/],
    [tool("cart_add", { item: 1 }), /variant of Rain Coat: Small, Large/],
    [tool("cart_add", { item: 1, variant: "Large" }), /Not added. It is sold out/],
    [tool("cart_add", { item: 3 }), /Unverified/],
    [tool("cart_add", { item: 1, variant: "Small" }), /^Added 1 × Rain Coat \(Small\)/],
    [tool("cart_add", { item: "Rain Hat", qty: 2 }), /^Added 2/],
    [tool("cart_show"), /Total: 148.00 EUR\n.*\/cart\/1:1,3:2/],
    [tool("cart_remove", { line: 3 }), /no line 3/],
  ];
  const { results } = await stack.calls(steps.map(([call]) => call));
  expect(results.map(({ text }) => text)).toEqual(steps.map(([, text]) => expect.stringMatching(text)));

  // The cart outlasts the extension's process.
  extensions.reload();
  const calls = [
    tool("cart_add", { item: 2 }),
    tool("cart_add", { item: 2, qty: 3 }),
    tool("cart_remove", { line: 1 }),
  ];
  const { id } = await runs.start("Shop.", { model: stack.script([{ calls }, { text: "Done." }]) });
  const asked = async () => (await runs.get(id)).pending_approvals[0]?.preview;
  await expect.poll(asked).toBe(`Add 1 × Rain Hat, 9.50 EUR each, at ${origin}.`);
  // Another run's search does not renumber this one's.
  await stack.calls([tool("cart_find", { query: "Boot" })]);
  await runs.deny(id);
  await expect.poll(asked).toBe(`Add 3 × Rain Hat, 9.50 EUR each, at ${origin}.`);
  await runs.deny(id);
  await expect.poll(asked).toBe(`Remove 1 × Rain Coat at ${origin}.`);
  expect([...carts.values()].map((items) => items.length)).toEqual([2]);
  await runs.approve(id);
  await runs.wait(id);
  expect(await extensions.command("cart")).toMatch(/^1. 2 × Rain Hat, 19.00 EUR\nTotal: 19.00 EUR/);
});
