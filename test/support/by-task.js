/** One script for many runs: a request gets the replies of the first key that is in its conversation's first message. */
export const byTask =
  (scripts) =>
  ({ messages }) =>
    Object.entries(scripts).find(([task]) => messages[0].text.includes(task))?.[1];
