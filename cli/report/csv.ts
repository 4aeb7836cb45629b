import { stringify } from "csv-stringify/sync";
import { countsText } from "../../lib/kinds/fleet/faults.js";

export function csv(rows: object[], columns: string[]): string {
  return stringify(rows, {
    header: true,
    columns,
    // Without it, Excel reads UTF-8 in the system's code page.
    bom: true,
    // A spreadsheet that splits on semicolons or tabs must not find a cell's start inside a text.
    quoted_match: /[;\t\r]/,
    cast: {
      string: escapeFormula,
      boolean: String,
      object: (list) => (Array.isArray(list) ? list.join(" ") : countsText(list)),
    },
  });
}

/** A spreadsheet runs text that begins like a formula. A negative number is only a number, and stays one. */
function escapeFormula(text: string): string {
  return /^\s*[=+\-@＝＋－＠]/.test(text) && !/^-\d+(\.\d+)?$/.test(text) ? `'${text}` : text;
}
