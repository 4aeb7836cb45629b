import type { Chat } from "./chat.js";

/** Says when the service goes away under a run, and when it is back. Following the run is what starts it again. */
export class ServiceWatch {
  isDown = false;
  private pids: string | undefined;

  constructor(private readonly chat: Chat) {}

  check(): void {
    const { chat } = this;
    const { running, worker, temporal } = chat.outlast.service.status();
    const pids = running ? `${worker?.pid} ${temporal?.pid}` : undefined;
    const matters = chat.working.length > 0;
    if (matters && pids && this.pids && pids !== this.pids)
      chat.print("The service restarted. Nothing was lost.", "yellow");
    this.pids = pids ?? (matters ? this.pids : undefined);
    this.isDown = !running;
  }
}
