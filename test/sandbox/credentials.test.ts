import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished } from "vitest";
import { environmentOfCli } from "../../dist/activities/harnesses/environment.js";
import { commandEnvironment, credentialsIn } from "../../dist/lib/engine/credentials.js";
import { redactor } from "../../dist/lib/engine/secrets.js";
import { withoutPrompts } from "../../dist/lib/engine/shell.js";
import { clip, oneLine } from "../../dist/lib/engine/text.js";
import { withProjectCredentials } from "../../dist/lib/system/project-credentials.js";
import { commitAll } from "../support/folders.js";
import { KEY, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_SANDBOX } from "../support/stack.js";

// Joined here, so that no scanner takes this file for a leak.
const TOKEN = ["ghp", "Zq81kPw7Lm3Xv0Rt5Yb2Nc9Hd4Jf6Gs1Ae7U"].join("_");
const AWS = "/Jalr7UtnFEMI/K7MDENG+bPxRfiCY3QAMPLEzzz";
const PASSWORD = 'c0rrect"horse';
const KEY_LINES = ["b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ", "QyNTUxOQAAACBv3mZkq0yYt8Wl2xN4pR7s"];
const PRIVATE_KEY = ["-----BEGIN PRIVATE", `KEY-----\n${KEY_LINES.join("\n")}\n-----END PRIVATE KEY-----`].join(" ");
const CREDENTIALS = {
  GITHUB_TOKEN: TOKEN,
  AWS_SECRET_ACCESS_KEY: AWS,
  DATABASE_URL: `postgres://app:${encodeURIComponent(PASSWORD)}@db.test/shop`,
  DEPLOY: PRIVATE_KEY,
};
const LEAK = /Zq81kPw7|Gs1Ae7U|K7MDENG|c0rrect|b3BlbnNzaC1r|QyNTUxOQ/;

const shell = (command) => tool("run_shell", { command });

test("credentials are known by name or by value, and harmless variables are left alone", () => {
  const secret = {
    ...CREDENTIALS,
    PGPASSWORD: "postgres",
    MYSQL_PWD: "1234",
    DBPASS: "s3same",
    KEYSTOREPASS: "changeit",
    SECRETKEYBASE: "abcdefabcdef",
    SECRET_KEY_BASE: "abcdefabcdef",
    STRIPE_KEY: "a81b7c2d9e0f3a4b",
    AWS_ACCESS_KEY_ID: "minio-user",
    "npm_config_//registry.test/:_authToken": "abcdefgh",
    TF_TOKEN_app_terraform_io: "abcdefgh",
    REDIS: "redis://:s3same@cache.test",
    SENTRY_DSN: "https://0a1b2c3d4e5f60718293a4b5@errors.test/1",
    CONNECTION: "Server=db.test;User Id=sa;Password=Tr0ub4dor;",
    MYSQL: "app:Tr0ub4dor@tcp(db.test)/shop",
    ALERTS_WEBHOOK_URL: "https://chat.test/hooks/abc",
    CURL_OPTIONS: `--user ${AWS}`,
    ANYTHING: `--with ${TOKEN}`,
  };
  const harmless = {
    PATH: "/opt/sk-learn-1.4.2-with-all-its-tools/bin:/usr/bin",
    PWD: "/work",
    PROXY_BYPASS: "localhost",
    SSH_AUTH_SOCK: "/tmp/ssh-XXXX4fQ/agent.71",
    XAUTHORITY: "/run/user/1000/xauth",
    GOOGLE_APPLICATION_CREDENTIALS: "/home/ann/service.json",
    PASSWORD_STORE_DIR: "store",
    TOKENIZERS_PARALLELISM: "false",
    MAX_TOKENS: "4096",
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: "32000",
    TOKEN_URL: "https://login.test/token",
    AUTH_MODE: "oauth2-with-pkce",
    CACHE_KEY: "linux-node20-0a1b2c3d",
    GIT_AUTHOR_EMAIL: "ann1985@example.test",
    GIT_CONFIG_KEY_0: "url.https://mirror1.test/.insteadOf",
    GIT_ASKPASS: "askpass",
    REMOTE: "ssh://git@code.test/shop.git",
    NPM_CONFIG_REGISTRY: "http://mirror.test:4873/@scope/",
    READ_DATABASE_URL: "postgres://app@db.test:5432/shop",
  };
  expect(credentialsIn({ ...secret, ...harmless }).map(({ name }) => name)).toEqual(Object.keys(secret));

  const routes = {
    PIP_INDEX_URL: "https://ann:p@ss-w0rd@mirror.test/simple",
    https_proxy: "http://ann:Tr0ub4dor@proxy.test:3128",
    GIT_CONFIG_VALUE_0: "AUTHORIZATION: basic eC1hY2Nlc3MtdG9rZW46YWJj0",
  };
  const variables = { ...secret, ...harmless, ...routes };
  expect(commandEnvironment({ shell: variables, settings: variables }, ["REDIS"])).toEqual({
    ...withoutPrompts(harmless),
    REDIS: secret.REDIS,
    PIP_INDEX_URL: "https://mirror.test/simple",
    https_proxy: "http://proxy.test:3128",
    GIT_CONFIG_VALUE_0: "",
  });
});

test("a credential is masked in its usual spellings and wherever it is cut, but a development password is not", () => {
  const redact = redactor(CREDENTIALS);
  const spellings = [JSON.stringify({ ...CREDENTIALS, PASSWORD }), encodeURIComponent(AWS), `7|ab|${KEY_LINES[1]}`];
  expect(redact(spellings.join("\n"))).not.toMatch(LEAK);
  expect(redact(`Basic ${btoa(`app:${PASSWORD}`)}`)).toBe("Basic [DATABASE_URL]");

  const pieces = Array.from({ length: TOKEN.length - 5 }, (_, at) => TOKEN.slice(at, at + 6));
  fc.assert(
    fc.property(fc.nat(80), fc.nat(80), fc.integer({ min: 30, max: 200 }), (before, after, limit) => {
      const text = ".".repeat(before) + TOKEN + ".".repeat(after);
      const shown = redact(clip(text, limit)) + redact(oneLine(text, limit));
      expect(pieces.filter((piece) => shown.includes(piece))).toEqual([]);
    }),
    { seed: 1, numRuns: 500 },
  );

  const local = redactor({ PGPASSWORD: "postgres", DATABASE_URL: "postgres://shop_dev:shop_dev@localhost/shop" });
  const file = "image: postgres\nPOSTGRES_PASSWORD: postgres\nuser: shop_dev\nsee postgres://…";
  expect(local(`${file}\nPGPASSWORD=postgres`)).toBe(`${file}\nPGPASSWORD=[PGPASSWORD]`);
});

test("the credentials in a repository's git configuration and .npmrc are masked", async ({ stack }) => {
  const git = (...args) => execFileSync("git", args, { cwd: stack.dir });
  stack.writeFile("pkg/a", "a\n");
  commitAll(stack.dir);
  git("remote", "add", "origin", `https://ann:${TOKEN}@code.test/shop.git`);
  git("config", "http.extraheader", "AUTHORIZATION: basic b3BlbnNzaC1rZXk6MQ==");
  const npmrc = "\uFEFFfund=false\r\n//registry.test/:_authToken=K7MDENG-0a1b-2c3d\r\n";
  stack.writeFile(".npmrc", npmrc);

  const { results } = await stack.calls([
    shell("git remote -v; cat .git/config .npmrc"),
    tool("create_file", { path: ".npmrc", text: "//registry.test/:_authToken=[NPMRC_SECRET_1]\n" }),
  ]);
  expect(results[0].text).toContain("https://ann:[GIT_CONFIG_SECRET_1]@code.test/shop.git");
  expect(results[0].text).toContain("_authToken=[NPMRC_SECRET_1]");
  expect(JSON.stringify(results)).not.toMatch(LEAK);
  expect(results[1].text).toContain("only stands for a credential");
  expect(stack.readFile(".npmrc")).toBe(npmrc);

  git("worktree", "add", "-q", join(stack.outside, "linked"));
  expect(withProjectCredentials({}, [join(stack.outside, "linked/pkg")]).GIT_CONFIG_SECRET_1).toBe(TOKEN);
});

test("commands get no credential, nothing stored holds one, and a failure says how to pass it", async ({ stack }) => {
  Object.assign(stack.env, CREDENTIALS, { MAX_TOKENS: "4096" });
  const settings = `token = "${TOKEN}"\nretries = 1\n`;
  stack.writeFile("settings.toml", settings);
  stack.writeFile("long.txt", `${"x".repeat(280)}${TOKEN}\n${PRIVATE_KEY}\n${"filler\n".repeat(9000)}`);

  const { run, results } = await stack.calls([
    shell("env; env > env.txt"),
    tool("run_shell_bg", { command: "env > bg.txt" }),
    shell(`until [ -s bg.txt ]; do sleep 0.05; done; : "\${GITHUB_TOKEN:?}"`),
    shell("echo HTTP 401; exit 1"),
    shell("cat long.txt"),
    tool("grep", { pattern: "xxx" }),
    tool("create_file", { path: "settings.toml", text: 'token = "[GITHUB_TOKEN]"\nretries = 2\n' }),
    tool("replace_text", { path: "settings.toml", edits: [{ oldText: '"[GITHUB_TOKEN]"', newText: "1" }] }),
    tool("replace_text", { path: "settings.toml", edits: [{ oldText: "retries = 1", newText: "retries = 3" }] }),
  ]);

  const texts = results.map(({ text }) => text);
  for (const name of ["env.txt", "bg.txt"]) {
    expect(stack.readFile(name)).toContain("MAX_TOKENS=4096");
    expect(stack.readFile(name)).not.toMatch(LEAK);
  }
  expect(texts[2]).toContain("--pass-env GITHUB_TOKEN.");
  expect(texts[3]).toContain("GITHUB_TOKEN, AWS_SECRET_ACCESS_KEY, DATABASE_URL, DEPLOY");
  expect(texts[5]).toContain("xx[GITHUB_TOKEN]");
  expect(texts[7]).toContain("only stands for a credential");
  expect(results.slice(6).map(({ error }) => error)).toEqual([true, true, false]);
  expect(stack.readFile("settings.toml")).toBe(settings.replace("= 1", "= 3"));
  expect((await stack.events(run.id, "notice")).map(({ text }) => text).join()).toContain("--pass-env GITHUB_TOKEN");

  const exported = join(stack.outside, "export");
  await stack.outlast.records.export(run.id, exported);
  const files = readdirSync(exported, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8")).join();
  expect(results[4].blob).toBeDefined();
  expect(stored).toContain("[DEPLOY]");
  expect(stored + JSON.stringify(await stack.events(run.id))).not.toMatch(LEAK);
});

test("--pass-env hands a variable to commands and gates, also on resume, and its value is masked", async ({
  stack,
}) => {
  Object.assign(stack.env, CREDENTIALS, { TENANT: "acme-7731" });
  const printing = shell("echo $GITHUB_TOKEN $TENANT $AWS_SECRET_ACCESS_KEY | tee -a seen.txt");
  const model = stack.script([{ calls: [printing] }, { calls: [printing] }, { text: "Done." }]);
  const flags = ["--model", model, "--approve", "auto"];
  const { id } = await stack.json("run", "Print", ...flags, "--max-steps", "1");
  await stack.cli("resume", id, "--max-steps", "auto", "--pass-env", "GITHUB_TOKEN,TENANT");

  expect(stack.readFile("seen.txt")).toBe(`acme-7731\n${TOKEN} acme-7731\n`);
  expect((await stack.events(id, "result")).at(-1).text).toMatch(
    /^\[GITHUB_TOKEN\] \[TENANT\]\n.*AWS_SECRET_ACCESS_KEY/,
  );

  const gate = "echo $GITHUB_TOKEN $DATABASE_URL | tee gate.txt";
  const done = stack.script([{ text: "Done." }]);
  const until = await stack.json(
    "until",
    "Pass",
    "--gate",
    gate,
    "--model",
    done,
    "--approve",
    "auto",
    "--pass-env",
    "GITHUB_TOKEN",
  );
  expect(stack.readFile("gate.txt")).toBe(`${TOKEN}\n`);
  expect(JSON.stringify(await stack.events(until.id, "stepped"))).toMatch(/\[GITHUB_TOKEN\].*--pass-env DATABASE_URL/);

  const wrong = await stack.cli("run", "Print", ...flags, "--pass-env", `GITHUB_TOKEN=${TOKEN}`);
  expect([wrong.exitCode, wrong.stderr]).toEqual([2, expect.stringMatching(/with no value\.$/)]);
});

test.skipIf(NO_SANDBOX)("a confined command goes through a proxy whose password it cannot see", async ({ stack }) => {
  const logins = [];
  const proxy = createServer().on("connect", (request, socket) => {
    logins.push(request.headers["proxy-authorization"]);
    socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  stack.env.HTTPS_PROXY = `http://ann:c0rrect-horse@127.0.0.1:${proxy.address().port}`;

  const command = "env > env.txt; git ls-remote https://packages.test/shop.git";
  await stack.calls([shell(command)], { allowHost: ["packages.test"] });

  expect(logins).toEqual([`Basic ${btoa("ann:c0rrect-horse")}`]);
  expect(stack.readFile("env.txt")).not.toMatch(LEAK);
});

test("a passed variable is masked in a command's live output, whatever it looks like", async ({ stack }) => {
  const { runs, records } = stack.outlast.withConfig({ env: { ...stack.env, TENANT: "acme-7731" } });
  const model = stack.script([{ calls: [shell("echo $TENANT; sleep 100")] }]);
  const { id } = await runs.start("Print", { model, approve: "auto", passEnv: ["TENANT"] });
  await expect.poll(() => stack.events(id, "call_started")).toHaveLength(1);
  const [{ intent }] = await stack.events(id, "call_started");
  const output = async () => (await records.command(id, intent.key))?.output;
  await expect.poll(output).toBeTruthy();
  const shown = await output();
  await runs.stop(id);
  expect(shown).toBe("[TENANT]\n");
});

test("another maker's CLI gets only the credentials that it signs in with", () => {
  const settings = { ...CREDENTIALS, ANTHROPIC_API_KEY: "one", OPENAI_API_KEY: "two" };
  const environment = { shell: CREDENTIALS, settings, withheld: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"] };
  const names = (cli, more?) =>
    Object.keys(environmentOfCli(cli, { environment, access: "write", model: "", ...more })).filter(
      (name) => !(name in withoutPrompts({})),
    );

  expect(names("claude")).toEqual(["ANTHROPIC_API_KEY"]);
  expect(names("codex", { passEnv: ["DEPLOY"] })).toEqual(["DEPLOY", "OPENAI_API_KEY"]);
  expect(names("copilot")).toEqual(["GITHUB_TOKEN"]);
  expect(names("pi", { model: "harness/pi/amazon-bedrock/nova" })).toContain("AWS_SECRET_ACCESS_KEY");
});

test("a folder's .env never picks the provider or the account of a user who has a key", async ({ stack }) => {
  stack.model.script([say("Hello.")]);
  const keyless = Object.fromEntries(
    Object.keys(stack.env).flatMap((name) => (/_KEY$/.test(name) ? [[name, ""]] : [])),
  );
  const run = async (env, ...flags) => {
    const { stdout, stderr } = await stack.cli("run", "Hi", "--json", ...flags, { env: { ...keyless, ...env } });
    return { ...JSON.parse(stdout), stderr };
  };
  const doctor = async () => (await stack.json("doctor", { env: keyless })).checks.find(({ name }) => name === "keys");
  const named = `ANTHROPIC_API_KEY from ${stack.path(".env")}`;

  stack.writeFile(".env", `ANTHROPIC_API_KEY=${KEY}\nGEMINI_API_KEY=${KEY}\n`);
  const own = await run({ OPENAI_API_KEY: KEY });
  expect([own.model, own.answer]).toEqual([expect.stringMatching(/^openai\//), "Hello."]);
  expect(own.stderr).not.toContain(".env");
  expect((await stack.events(own.id, "started"))[0].spec.search).toBeUndefined();

  stack.writeFile(".env", `ANTHROPIC_API_KEY=${KEY}\n`);
  const asked = await run({ OPENAI_API_KEY: KEY }, "--model", "sonnet");
  expect([asked.answer, asked.stderr]).toEqual(["Hello.", expect.stringContaining(named)]);
  const alone = await run({});
  expect([alone.answer, alone.stderr]).toEqual(["Hello.", expect.stringContaining(named)]);
  expect(await doctor()).toMatchObject({ status: "ok", detail: named });

  const git = (...args) => execFileSync("git", args, { cwd: stack.dir, env: stack.env });
  git("init", "-q");
  git("add", "--force", ".env");
  expect((await run({})).stderr).toMatch(/git tracks is never used\. Put your own key in/);
  expect(await doctor()).toMatchObject({ status: "warning", detail: expect.stringContaining("git tracks") });

  mkdirSync(stack.path("app"));
  symlinkSync("../.env", stack.path("app/.env"));
  expect((await stack.cli("run", "Hi", { cwd: stack.path("app"), env: keyless })).stderr).toContain("git tracks");
  writeFileSync(stack.path(".env"), "\0GITCRYPT\0");
  expect((await run({ OPENAI_API_KEY: KEY })).answer).toBe("Hello.");
});
