import type { StageResult } from '../../records/events';
import { reopensReview } from '../../records/request';
import { isFinished, type StageState } from '../../records/state';
import { listSome } from '../../text';
import type { Stage } from '../../workflow/graph';
import type { CodeComparer } from './code-comparer';
import type { Basis, PastStage, ReuseDecision, RunDecision } from './decision';
import { KEY_VERSION, type Keys } from './keys';
import { applyRules, type ReusePolicy } from './rules';

/** A stage as it is declared now, with the results that it would start from. */
export interface Wanted {
  declared: Stage;
  key: string;
  agents(): string | undefined;
  included(): ReturnType<Keys['included']>;
}

function whyUnfinished({ status, gate, feedback, attempt }: StageState): string {
  if (status === 'waiting') return gate?.answer ? 'it has been answered' : 'it is waiting for you';
  if (status === 'succeeded') return 'its review goes on';
  if (status === 'failed') return 'it failed last time';
  if (feedback.length) return 'it has feedback to address';
  return attempt ? 'it did not finish last time' : 'it did not start last time';
}

/** Undefined where the stage's key is as it was, or differs only in ways that the run itself brought about. */
async function keyChange(
  { declared, key, included }: Wanted,
  { source, stage }: PastStage,
  code: CodeComparer,
  goesOn: boolean,
): Promise<string | undefined> {
  if (source.state.facts.key_version !== KEY_VERSION) return 'another release of Crewdeck ran it';
  if ((stage.result?.key ?? stage.key) === key || (goesOn && stage.result?.kept_for === key)) return undefined;
  const [then, now] = [stage.included, stage.included && included()];
  const files =
    now && now.key === then?.key ? Object.keys(now.files).filter((file) => now.files[file] !== then.files[file]) : [];
  if (!files.length) return declared.mode === 'input' ? 'its text changed' : 'its prompt, agents or inputs changed';
  // A run may edit a file that one of its prompts includes. Going on with it must not start it over for that.
  const edited = goesOn && declared.mode !== 'gate' ? await code.editedBy(source) : undefined;
  return files.every((file) => edited?.has(file)) ? undefined : `it includes ${listSome(files, 3)}, which changed`;
}

/** What one earlier run has to offer for one stage: its result, a place to go on from, or only a reason. */
export async function judge(
  wanted: Wanted,
  past: PastStage,
  policy: ReusePolicy,
  { sameRequest, steering }: Basis,
  code: CodeComparer,
): Promise<ReuseDecision | RunDecision> {
  const { source, stage } = past;
  const { result } = stage;
  const isLast = source === sameRequest[0];
  const isFromUnfinishedRun = isLast && source.state.status !== 'succeeded';
  const change = await keyChange(wanted, past, code, isFromUnfinishedRun || policy !== 'Strict');

  if (!result || !isFinished(stage) || (reopensReview(steering) && steering?.stage === stage.id)) {
    const isCodeSame = async (): Promise<boolean> =>
      policy !== 'Strict' || !(await code.changedSince(source.state.checkpoints.at(-1)?.checkpoint)).length;
    const goesOn = isLast && !change && (await isCodeSame()) && !(await code.wasUndone(past));
    return { action: 'run', reason: whyUnfinished(stage), earlier: goesOn ? past : undefined };
  }
  const isSameRequest = sameRequest.includes(source);
  const candidate = { ...past, ...wanted, result, keyChange: change, isSameRequest, isFromUnfinishedRun, code };
  const verdict = await applyRules(candidate, policy);
  if (typeof verdict === 'string') return { action: 'run', reason: verdict };
  const wasKept = change !== undefined || result.kept_for === wanted.key;
  const kept: StageResult = { ...verdict, kept_for: wasKept ? wanted.key : undefined };
  return { action: 'reuse', ...past, result: kept, key: wanted.key };
}
