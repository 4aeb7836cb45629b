// Leaves what a user finds in the morning: a question, an approval, a failure, a list of tasks, and a finding.
import { call, say, together } from "./model-server.js";
import { DONE, judge, report } from "./scans.js";
import { GATE, repository } from "./work.js";

export const CART = `export function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}
`;
export const TASKS = {
  question: "Add delivery dates to the order page",
  approval: "Make the cart's total count quantities",
  failure: "Upgrade the payment library",
};
const sh = (command) => call("run_shell", { command });
const FIX = { path: "cart.js", edits: [{ oldText: "item.price,", newText: "item.price * item.quantity," }] };

const REPLIES = {
  [TASKS.question]: [
    call("ask_user", {
      question: "Should a delivery date skip weekends?",
      options: ["Skip weekends", "Count every day"],
    }),
    ({ last }) => say(`Understood: ${last}`),
  ],
  [TASKS.approval]: [
    together(say("I'll read the cart first."), call("view_file", { path: "cart.js" })),
    together(say("`total` ignores each item's **quantity**."), call("replace_text", FIX)),
    say("The total now multiplies each price by its quantity."),
  ],
  [TASKS.failure]: [call("give_up", { reason: "Version 5 needs a merchant key, and none is set." }), say("Upgraded.")],
  "Add pears to the list": [sh("echo pears >> list.txt"), say("Added pears.")],
  "Describe the list in a README": [sh("printf '# Fruit\\n\\nOne to a line.\\n' > README.md"), say("Described it.")],
  "Sell oranges in place of apples": [
    sh("sed -i s/apples/oranges/ stock.txt tests/stock.sh"),
    say("Oranges have replaced apples."),
  ],
};

/** `more` has the replies to further tasks, by their first line. */
export function scriptNight(stack, more = {}) {
  stack.model.script(({ tools, messages }) => {
    if (tools.includes("judge_finding"))
      return judge("confirmed", { reason: "split_bill passes 0 for an empty table." });
    if (tools.includes("finish_review"))
      return [report("ledger.py", 2, { message: "share divides by zero when nobody is at the table." }), DONE];
    return { ...REPLIES, ...more }[messages[0].text.split("\n")[0]];
  });
}

export async function night(stack) {
  const { runs, work, scans } = stack.outlast;
  const git = repository(stack, {
    "cart.js": CART,
    "ledger.py": "def share(total, people):\n    return total / people\n",
    "stock.txt": "apples\n",
    "tests/stock.sh": "grep -qx apples stock.txt\n",
  });
  const model = "local/m";
  const tasks = [
    { id: "pears", task: "Add pears to the list" },
    { id: "readme", task: "Describe the list in a README", after: ["pears"] },
    { id: "oranges", task: "Sell oranges in place of apples" },
  ];
  const ids = { work: (await work.start({ tasks, gate: GATE, model })).id, scan: (await scans.start({ model })).id };
  for (const [name, task] of Object.entries(TASKS)) ids[name] = (await runs.start(task, { model })).id;
  for (const id of Object.values(ids)) await runs.wait(id);
  return { ids, git };
}
