import { findingLine } from "../../lib/kinds/scan/model.js";
import type { KindScreens } from "../kind.js";

export const fix: KindScreens = {
  takesMessages: true,
  needsTree: () => true,
  size: ({ proved }) => (proved ? "proved" : undefined),
  facts: ({ finding, branch, base = "", model, roots }) => [
    ["Finding", finding ? findingLine(finding) : ""],
    ["Branch", `${branch ?? "none"}, from ${base.slice(0, 7)}`],
    ["Model", model],
    ["Folders", roots.join(", ")],
  ],
};
