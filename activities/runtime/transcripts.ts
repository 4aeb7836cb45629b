import { LRUCache } from "lru-cache";
import { type AttachedFile, type Attachment, Transcript } from "#engine";
import type { Store } from "../../lib/store/store.js";

const MAX_KEPT = 256;

/** Keeps recent runs' transcripts folded, so that a step reads only the events since the last one. */
export class Transcripts {
  private readonly kept = new LRUCache<string, Transcript>({ max: MAX_KEPT });

  constructor(private readonly store: Store) {}

  async of(run: string): Promise<Transcript> {
    const transcript = this.kept.get(run) ?? new Transcript();
    this.kept.set(run, transcript);

    const { journal } = this.store;
    const events =
      transcript.run === run ? journal.read(run, transcript.seq) : journal.history({ run }, transcript.seq);
    for await (const event of events) {
      // The run was removed, and another has been given its id.
      if (event.type === "started" && event.run === transcript.run && event.seq > transcript.seq) {
        this.forget(run);
        return this.of(run);
      }
      const attachments = event.type === "message" ? event.attachments : undefined;
      transcript.apply(event, attachments && (await Promise.all(attachments.map((file) => this.load(file)))));
    }
    return transcript;
  }

  forget(run: string): void {
    this.kept.delete(run);
  }

  private async load({ name, media_type, blob }: Attachment): Promise<AttachedFile> {
    const bytes = await this.store.blobs.get(blob);
    return { name, media_type, data: bytes.toString(media_type === "text/plain" ? "utf8" : "base64") };
  }
}
