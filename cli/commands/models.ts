import { PROVIDERS } from "#engine";
import type { ModelInfo } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { modelTable } from "../render/models.js";

const SERVED = Object.entries(PROVIDERS).flatMap(([name, { urlVariable }]) => (urlVariable ? name : []));

export default class Models extends OutlastCommand {
  static override summary = "List the model aliases, and which of them have a key.";
  static override description =
    `Any other model is PROVIDER/ID, with ${SERVED.join(", ")} or script. codex/ID and copilot/ID use that program's login. llama/OWNER/REPO is fetched from Hugging Face, and runs on this machine.`;
  static override examples = ["outlast models"];

  async run(): Promise<ModelInfo[]> {
    await this.parse(Models);
    return this.output(await this.outlast.catalog.models(), modelTable);
  }
}
