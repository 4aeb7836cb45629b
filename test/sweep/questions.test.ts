import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { readQuestions } from "../../dist/lib/kinds/sweep/client/questions.js";

const folder = mkdtempSync(join(tmpdir(), "outlast-questions-"));
afterAll(() => rmSync(folder, { recursive: true }));

function read(name, content, columns = {}) {
  writeFileSync(join(folder, name), content);
  return readQuestions(join(folder, name), columns);
}

const clean = [
  { question: 'Half of 7", in inches?', answer: "3.5" },
  { question: "Capital of\nCôte d'Ivoire?", answer: "Yamoussoukro" },
];
const [first, second] = ['"Half of 7"", in inches?"', `"Capital of\nCôte d'Ivoire?"`];
const csv = `question,answer\n${first},3.5\n${second},Yamoussoukro\n`;

test.each([
  ["clean.csv", csv],
  ["bom-crlf.csv", `\ufeff${csv.replaceAll("\n", "\r\n")}`],
  ["title.csv", `My "best questions, 2nd draft\n\n${csv}`],
  ["blank-rows.csv", `Question , ANSWER,\n\n${first},3.5,\n,,\n${second}, Yamoussoukro\n\n`],
  ["semicolons.csv", `sep=;\nnote;answer;question\nx;3,5;${first}\nx;Yamoussoukro;${second}`],
  ["unquoted.tsv", `question\tanswer\nHalf of 7", in inches?\t3.5\n${second}\tYamoussoukro`],
  ["joined.csv", csv.replace("3.5\n", "3.5\nquestion,answer\n")],
  ["list.json", JSON.stringify([{ Question: clean[0].question, answer: 3.5 }, clean[1]], null, 2)],
  ["wrapped.json", JSON.stringify({ canary: "x", examples: clean })],
  ["lines.jsonl", `\ufeff${clean.map((row) => JSON.stringify(row)).join("\r\n\r\n")}`],
])("%s reads as the clean file does", (name, content) => {
  expect(read(name, content)).toEqual(clean);
});

test("a worked solution in GSM8K's form gives its final answer", () => {
  const row = { question: "Two boxes of 6?", answer: "2 * 6 = <<2*6=12>>12 eggs.\n#### 12" };
  expect(read("test.jsonl", `${JSON.stringify(row)}\n`)).toEqual([{ question: row.question, answer: "12" }]);
});

test("a flattened solution gives its number, and other text with #### in it is left whole", () => {
  const rows = read("flat.csv", "question,answer\nx,Six less ten. #### -4\ny,Put #### before it");
  expect(rows.map(({ answer }) => answer)).toEqual(["-4", "Put #### before it"]);
});

test("other columns can be named, nested ones too", () => {
  const columns = { questionColumn: "input", answerColumn: "target.value" };
  const content = JSON.stringify([{ input: "Is it?", target: { value: false } }]);
  expect(read("other.json", content, columns)).toEqual([{ question: "Is it?", answer: "false" }]);
});

const capital = { question: "Capital?", choices: ["Rome", "Paris", "N'Djamena"], answer: "B" };
const json = (fields) => JSON.stringify({ question: "Capital?", ...fields });

test.each([
  ["letter.jsonl", json({ options: capital.choices, answer: "B" })],
  ["text.jsonl", json({ choices: capital.choices, answer: "Paris" })],
  ["labelled.jsonl", json({ options: ["A)Rome", "B)Paris", "C)N'Djamena"], answer: "(B)" })],
  ["keyed.jsonl", json({ options: { A: "Rome", B: "Paris", C: "N'Djamena" }, answer: "B" })],
  ["columnar.jsonl", json({ choices: { text: capital.choices, label: ["1", "2", "3"] }, answer: "2" })],
  ["python.csv", `question,options,answer\nCapital?,"['Rome', 'Paris', ""N'Djamena""]",B`],
  ["numpy.csv", `question,options,answer\nCapital?,"['Rome' 'Paris'\n ""N'Djamena""]",B`],
  ["bars.csv", "question,Choices,answer\nCapital?,Rome | Paris | N'Djamena,b"],
  ["columns.csv", "question,A,B,C,D,answer\nCapital?,Rome,Paris,N'Djamena,,B"],
])("%s keeps its options, and has a letter for its answer", (name, content) => {
  expect(read(name, content)).toEqual([capital]);
});

test("the whole file tells where its positions start, and a column of options can be named or left out", () => {
  const file = (...answers) => answers.map((answer) => json({ picks: ["2", "1", "0"], answer })).join("\n");
  const letters = (...answers) =>
    read("at.jsonl", file(...answers), { choicesColumn: "picks" }).map(({ answer }) => answer);
  expect([letters(0, 2), letters(1, 3), letters("0", "2")].join(" ")).toBe("A,C A,C C,A");
  expect(() => read("at.jsonl", file(1), { choicesColumn: "pick" })).toThrow(/no column "pick"/);
  expect(read("no.jsonl", json({ options: "-v", answer: 1 }), { choicesColumn: "none" })[0].choices).toBeUndefined();
});

test("ids, categories and several accepted answers are kept, and a solution gives what is in its box", () => {
  const rows = [
    json({ question_id: 7, subject: "Maps", answer: ["USA", "United States"] }),
    json({ answer: "So it is $\\boxed{\\frac{1}{2}}$, or $\\boxed{0.5}$." }),
  ];
  expect(read("kept.jsonl", rows.join("\n"))).toEqual([
    { question: "Capital?", id: "7", category: "Maps", answer: "USA", also: ["United States"] },
    { question: "Capital?", answer: "\\frac{1}{2}" },
  ]);
  expect(read("kept.csv", `question,answer\nx,"[""a"", ""b""]"\ny,"[2,5]"`)).toMatchObject([
    { answer: "a", also: ["b"] },
    { answer: "[2,5]" },
  ]);
});

test.each([
  ["a.csv", "", /a\.csv: The file is empty/],
  ["a.csv", "question,answer\n", /no questions/],
  ["a.jsonl", '// exported\n{"question":"x","answer":1}', /line 1: This is not valid JSON/],
  ["a.csv", "Title\nproblem,answer\nx,1", /no column "question"\. Found: problem, answer\. .*--question-column/],
  ["a.csv", "question,answer,answer\nx,1,2", /line 1: Two columns are named "answer"/],
  ["a.csv", `Title\n${csv}\nWhy?,`, /line 7: "answer" is empty/],
  ["a.csv", "question,answer\nIf so, why?,1", /line 2: The row has 3 cells and the header has 2/],
  ["a.csv", 'question,answer\nx,1\n"Open,2\ny,3', /line 3: A quote is opened/],
  ["a.csv", 'question,answer\n"Open,2\n"y",3', /line 2: A quote is opened/],
  ["a.csv", "question;answer\nx;1,234", /line 2: .*Write 1234 or 1\.2340/],
  ["a.csv", Buffer.from("question,answer\nCôte?,1", "latin1"), /not UTF-8/],
  ["a.jsonl", '{"question":"x","answer":1}\n{"question":', /line 2: This is not valid JSON/],
  ["a.json", '[{"question":"x","answer":1},{"question":"y"}]', /item 2: There is no column "answer"/],
  ["a.json", '[{"question":"x","answer":{"value":"a"}}]', /item 1: .*such as answer\.value/],
  ["a.json", '[{"question":"x","answer":[]}]', /item 1: "answer" is an empty list/],
  ["a.csv", "question,options,answer\nx,Rome|Paris,C", /line 2: The answer "C" is no option's letter or text/],
  ["a.csv", "question,options,answer\nx,Rome or Paris,B", /line 2: "options" must list 2 to 26 options/],
  ["a.json", '[{"question":"x","choices":["1","2","3"],"answer":1}]', /from 0 or from 1/],
  ["a.json", '[{"question":"x","answer":12345678901234567890}]', /item 1: .*Put it in quotes/],
])("%s with %j is refused, with the place and the cause", (name, content, message) => {
  expect(() => read(name, content)).toThrow(message);
});

test("whatever a CSV writer saves comes back", () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab ,;|\t\n"é=<') }).map((middle) => `q${middle}?`);
  const rows = fc.array(fc.record({ question: text, answer: text }), { minLength: 1 });
  const property = fc.property(rows, fc.constantFrom(",", ";", "\t"), (saved, delimiter) => {
    expect(read("any.csv", stringify(saved, { header: true, delimiter }))).toEqual(saved);
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});

test("a recorded answer names an option as the right one does", () => {
  const row = { question: "Which?", choices: ["5", "2", "0"], answer: 0, same: 0, other: 2, wild: 9, none: null };
  writeFileSync(join(folder, "q.json"), JSON.stringify([row]));
  const [{ answer, recorded }] = readQuestions(join(folder, "q.json"), {}, ["same", "other", "wild", "none"]);
  expect([answer, recorded]).toEqual(["A", { same: "A", other: "C", wild: "9" }]);
});
