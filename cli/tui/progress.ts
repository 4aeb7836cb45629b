/** The one line of a wait that comes before a run, such as a model's download. */
export class Progress {
  line = "";
  private giveUp: (() => void) | undefined;

  /** The client's `onProgress`. */
  update(line: string, stop?: () => void): void {
    this.line = line;
    this.giveUp = stop;
  }

  /** False if nothing is waited for. */
  stop(): boolean {
    this.giveUp?.();
    return this.giveUp !== undefined;
  }
}
