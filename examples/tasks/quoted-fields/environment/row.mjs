/** The fields of one line of a CSV file. */
export function splitRow(line) {
  return line.split(",");
}
