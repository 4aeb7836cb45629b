import fc from "fast-check";
import { expect, test } from "vitest";
import { masked, personalData } from "../../dist/activities/tools/vault/pii.js";

const mask = (text, options?) => masked(text, personalData(text, options));

// Made up, or the numbers that issuers publish for tests. Keys are joined here so that no scanner takes them for real.
test.for([
  ["Write to asha.menon+x@mail.example.co.uk.", "Write to [EMAIL]."],
  ["[j\\_doe@example.com](mailto:j_doe%40example.com)", "[[EMAIL]](mailto:[EMAIL])"],
  ["4111 1111 1111 1111 12/27, 5555-5555-5555-4444, 378282246310005", "[CARD] 12/27, [CARD], [CARD]"],
  ["4111\u00a01111\u00a01111\u00a01111 or 卡号４１１１１１１１１１１１１１１１。", "[CARD] or 卡号[CARD]。"],
  ["GB82 WEST 1234 5698 7654 32, DE89370400440532013000, BE68 5390 0754 7034 BIC", "[IBAN], [IBAN], [IBAN] BIC"],
  ["123-45-6789, and SSN: 123456789", "[SSN], and SSN: [SSN]"],
  ["943 476 5919, NHS no. 9434765919", "[NHS], NHS no. [NHS]"],
  ["+44 20 7946 0958, (415) 555-0171, 415-555-0171 415.555.0172", "[PHONE], [PHONE], [PHONE] [PHONE]"],
  ["07700 900123, tel: 5550171", "[PHONE], tel: [PHONE]"],
  ["from 203.0.113.7:80 or 2001:db8::8a2e:370", "from [IP]:80 or [IP]"],
  ["**DOB:** 12/03/1980, born on 3rd March 1980", "**DOB:** [DOB], born on [DOB]"],
  [
    '{"dateOfBirth": "1980-03-12"} | Date of birth | Mar 12, 1980 |',
    '{"dateOfBirth": "[DOB]"} | Date of birth | [DOB] |',
  ],
  ["Her passport number is X1234567.", "Her passport number is [PASSPORT]."],
  [
    "Driver’s license: D123-4567-8901, driving licence MORGA657054SM9IJ",
    "Driver’s license: [LICENCE], driving licence [LICENCE]",
  ],
  ["Sort code 20-00-00, account no. 5577 9911", "Sort code [SORT_CODE], account no. [ACCOUNT]"],
  ["MRN: 00482913, patient_id=AB-99812", "MRN: [MEDICAL_ID], patient_id=[MEDICAL_ID]"],
  [`ghp${"_"}${"aB3".repeat(12)} AKIA${"X7".repeat(8)} sk-${"ant-x9".repeat(6)}`, "[SECRET] [SECRET] [SECRET]"],
  ["DB_PASSWORD=hunter2hunter2 at postgres://me:s3cret@db/x", "DB_PASSWORD=[SECRET] at postgres://me:[SECRET]@db/x"],
  [`-----BEGIN ${"RSA"} PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----`, "[SECRET]"],
  ["At 221B Baker Street, London NW1 6XE now", "At [ADDRESS] now"],
  ["12 N. Elm Ave, Apt 4, Springfield, IL 62704.", "[ADDRESS]."],
])("%s", ([text, expected]) => {
  expect(mask(text)).toBe(expected);
});

test.for([
  "Order 4111111111111111, invoice no. 123-45-6789, tracking #415-555-0171, ISBN 943 476 5919",
  "version 10.2.3.4, v1.2.3.4, 1.2.3.4.5, 999.1.1.1, lodash@4.17.21, ISO 8601, 1.0.0+20130313144700",
  "2024-03-12, 12/03/1980 10:30:45, 01 02 2024, 2024-03-12T10:00:00+05:30, 1700000000000, born in 1980",
  "4111 1111 1111 1112, 1234 5678 9012 3452, GB82 WEST 1234 5698 7654 33, 666-45-6789, 123-00-6789",
  "9999 4111 1111 1111 1111, 4111 1111 1111 1111 2222, 77-123-45-6789",
  "https://example.com/p/4111111111111111/123-45-6789, git@github.com:a/b.git, logo@2x.png",
  "The passport expires in 2031. MIT license 2024. Take into account 2024-03-12. A 5 Way split, +51.50735123",
  "token = readToken(), password: required, sk-learn-is-a-library-of-models, 550e8400-e29b-41d4-a716-446655440000",
])("a look-alike is left alone: %s", (text) => {
  expect(mask(text, { names: true })).toBe(text);
});

test("a name counts only with a title, and only when names are asked for", () => {
  const text = "Dr. Asha Menon met Mrs O’Neil and Prof. J. van der Berg, but not Alan.";
  expect(mask(text)).toBe(text);
  expect(mask(text, { names: true })).toBe("[PERSON] met [PERSON] and [PERSON], but not Alan.");
});

test("whatever stands around a value, none of it is left", () => {
  const values = fc.constantFrom("a.b@example.com", "5555 5555 5555 4444", "123-45-6789", "GB82WEST12345698765432");
  const between = fc.constantFrom(", ", "\n", " | ", " and ", '", "', ") (", "。");
  const hidden = (pairs) => void expect(mask(pairs.flat().join(""))).not.toMatch(/[\d@]/);
  fc.assert(fc.property(fc.array(fc.tuple(values, between)), hidden), { seed: 1 });
});
