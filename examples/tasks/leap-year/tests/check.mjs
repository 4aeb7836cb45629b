import assert from "node:assert";

const { daysInMonth } = await import(`${process.cwd()}/calendar.mjs`);
for (const year of [1900, 1996, 2000, 2023, 2024, 2100, 2400])
  for (let month = 1; month <= 12; month++)
    assert.equal(daysInMonth(year, month), new Date(Date.UTC(year, month, 0)).getUTCDate(), `${year}-${month}`);
