// Each document is loaded with `base_url`, so that every call goes to a loopback server.
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { catalogOf } from "../../dist/activities/tools/api/parse.js";
import { apiCall } from "../support/apis.js";
import { test, tool } from "../support/pooled-stack.js";
import { json, site } from "../support/site.js";

const [GITHUB, AZURE, GOOGLE] = ["github", "azure", "google"].map((name) =>
  fileURLToPath(new URL(`../../node_modules/.cache/specifications/${name}.json`, import.meta.url)),
);

test.skipIf(!process.env.CI && !existsSync(GITHUB))(
  "GitHub's, Azure's and Google's documents load, page and make their calls (needs scripts/fetch-specifications.sh)",
  async ({ stack }) => {
    const servers = [GITHUB, AZURE, GOOGLE].map((path) => catalogOf({ bytes: readFileSync(path) }).operations[0].base);
    expect(servers).toEqual([
      "https://api.github.com/",
      "https://management.azure.com/",
      "https://www.googleapis.com/plus/v1/",
    ]);

    const { url, host, requests } = await site({ "*": json({ ok: true }) });
    const load = (name, src) => tool("api_load", { name, src, base_url: `${url}/${name}` });
    const { results } = await stack.calls(
      [
        [load("gh", GITHUB), load("az", AZURE), load("g", GOOGLE)],
        [{}, { offset: 600 }, { match: "issues/create" }].map((args) => tool("api_ops", { name: "gh", ...args })),
        apiCall("issues/create", { owner: "a b", repo: "c/d", body: { title: "Hi" } }, "gh"),
        apiCall("StorageAccounts_List", { subscriptionId: "s1" }, "az"),
        apiCall("plus.people.search", { query: "a&b", maxResults: 2 }, "g"),
        apiCall("issues/create"),
      ],
      { spec: true, allowHost: [host], readOutside: true },
    );
    const [loaded, , , first, later, detail, created, , , unnamed] = results.map(({ text }) => text);
    expect(loaded).toMatch(/^Loaded as gh: 1,\d{3} operations.*issues \(\d+\)/s);
    expect(first).toMatch(/^Operations 1 to \d+ of 1\d{3}\..*Go on at offset/s);
    expect(later).toMatch(/^Operations 601 to /);
    expect(detail).toMatch(/owner \(path, required\): string.*body \(body, required\): \{title: string/s);
    expect(created).toMatch(/^HTTP 200\n.*\{"ok":true\}/s);
    expect(unnamed).toContain("one of the loaded specifications: gh, az, g");
    expect(requests.map(({ method, url, body }) => `${method} ${url.pathname}${url.search} ${body}`)).toEqual([
      'POST /gh/repos/a%20b/c%2Fd/issues {"title":"Hi"}',
      "GET /az/subscriptions/s1/providers/Microsoft.Storage/storageAccounts?api-version=2015-05-01-preview ",
      "GET /g/people?maxResults=2&query=a%26b ",
    ]);
  },
);
