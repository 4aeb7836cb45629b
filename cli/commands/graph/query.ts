import { Args, Flags } from "@oclif/core";
import { queryWithDecisions } from "../../../lib/graph/decisions/context.js";
import { MAX_WALK_DEPTH } from "../../../lib/graph/search/answer.js";
import type { QueryResults } from "../../../lib/graph/search/query.js";
import { corpusOf } from "../../../lib/graph/search/rank.js";
import { GraphCommand, readingFlags } from "../../graph-command.js";

export default class Query extends GraphCommand {
  static override summary = "Find the code that a question describes, with its callers and callees.";
  static override examples = [
    'outlast graph query "how does authentication work?"',
    'outlast graph query "retry after a timeout" --budget 300 --branch main',
  ];
  static override args = {
    question: Args.string({ description: "Plain words or a name. Nothing in it is syntax.", required: true }),
  };
  static override flags = {
    ...readingFlags,
    depth: Flags.integer({
      description: "How many calls to follow from the best matches.",
      min: 0,
      max: MAX_WALK_DEPTH,
      default: 1,
    }),
  };

  async run(): Promise<QueryResults> {
    const { args, flags } = await this.parse(Query);
    const corpus = await corpusOf(await this.graph(), flags.branch);
    return this.answer(await queryWithDecisions(await this.graph(), corpus, args.question, flags));
  }
}
