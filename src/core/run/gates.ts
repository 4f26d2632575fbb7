import type { Journal } from '../records/journal';
import type { GateAnswer } from '../records/state';

/** The gates that wait for a person, whose answers reach the journal from any process. */
export class Gates {
  private readonly waiters = new Map<string, () => void>();

  /** `onWait` is called when a gate starts to wait. */
  constructor(
    private readonly journal: Journal,
    private readonly onWait: () => void,
  ) {
    journal.listen((event) => event.event_type === 'gate_answered' && this.waiters.get(event.node_id)?.());
  }

  get waiting(): number {
    return this.waiters.size;
  }

  answerTo(id: string, signal: AbortSignal): Promise<GateAnswer> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const look = (): void => {
        const answer = this.journal.stage(id)?.gate?.answer;
        if (!answer) return;
        this.waiters.delete(id);
        resolve(answer);
      };
      this.waiters.set(id, look);
      signal.addEventListener('abort', () => {
        this.waiters.delete(id);
        reject(signal.reason);
      });
      look();
      this.onWait();
    });
  }
}
