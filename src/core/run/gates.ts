import type { EventOf } from '../records/events';
import type { Journal } from '../records/journal';

export interface GateAnswer {
  approved: boolean;
  note: string;
}

/** The gates that wait for a person, and the answers that reach the journal from any process. */
export class Gates {
  /** Called when a gate starts to wait. */
  onWait: () => void = () => undefined;
  private readonly waiters = new Map<string, () => void>();
  private readonly heard = new Map<string, EventOf<'gate_answered'>[]>();

  constructor(private readonly journal: Journal) {
    journal.listen((event) => {
      if (event.event_type !== 'gate_answered') return;
      this.heard.set(event.node_id, [...(this.heard.get(event.node_id) ?? []), event]);
      this.waiters.get(event.node_id)?.();
    });
  }

  get waiting(): number {
    return this.waiters.size;
  }

  /**
   * `earlier` is the same question as it stood before a pause. Its answer counts, also one that was given
   * just as the run went on.
   */
  answerTo(id: string, signal: AbortSignal, earlier?: { attempt?: number; answer?: GateAnswer }): Promise<GateAnswer> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const look = (): void => {
        const { gate, attempt } = this.journal.stage(id) ?? {};
        const given =
          earlier && (earlier.answer ?? this.heard.get(id)?.find((each) => each.attempt === earlier.attempt));
        if (gate?.answer) {
          this.waiters.delete(id);
          resolve(gate.answer);
        } else if (given) {
          const { approved, note } = given;
          this.journal.add({ event_type: 'gate_answered', node_id: id, approved, note, attempt });
        }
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
