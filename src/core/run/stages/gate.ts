import * as path from 'node:path';
import { writeNew } from '../../files';
import type { GateStage } from '../../workflow/graph';
import type { Approvals } from '../approvals/approvals';
import { gateText } from '../approvals/gate-text';
import { type Product, StageFailure, type Work } from '../context';
import type { Gates } from '../gates';
import { readResult } from './prompt';
import { plainProduct } from './stage';

async function open(work: Work<GateStage>, approvals: Approvals): Promise<void> {
  const { run, stage, decision, repeatReason } = work;
  // The same question was answered in a run that was killed, and this one goes on from that.
  const earlier = decision?.earlier?.stage.status === 'waiting' ? decision.earlier : undefined;
  const file = path.join(work.folder, 'gate.md');
  writeNew(file, await gateText(work, approvals.held, repeatReason));
  const shown = { commands: approvals.digestsFor(stage.id), code: run.projectFolder.latest };
  run.journal.add({ event_type: 'gate_opened', node_id: stage.id, text_file: file, ...shown });
  const answer = repeatReason === undefined ? earlier?.stage.gate?.answer : undefined;
  if (answer) run.journal.add({ event_type: 'gate_answered', node_id: stage.id, ...answer });
}

export async function runGateStage(work: Work<GateStage>, gates: Gates, approvals: Approvals): Promise<Product> {
  const { run, stage } = work;
  if (run.journal.stage(stage.id)?.status !== 'waiting') await open(work, approvals);
  const { approved, note } = await gates.answerTo(stage.id, work.signal);
  await run.projectFolder.checkpoint();
  if (!approved)
    throw new StageFailure(
      note ? `Rejected: ${note}` : 'Rejected.',
      'rejected',
      note || 'The person rejected this without a note.',
    );
  await approvals.requireChecks(stage);
  // Approving once more takes back nothing that was said the first time.
  const isRepeated = run.journal.stage(stage.id)?.repeated;
  return plainProduct(run, stage, note || (isRepeated ? readResult(run, stage.id, 'output') : ''));
}
