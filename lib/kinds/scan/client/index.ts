import type { KindClient } from "../../../client/kind.js";
import { scanSubject } from "../queries/subject.js";

export const scan: KindClient<"scan"> = { view: scanSubject };
