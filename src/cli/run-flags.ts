import { readUserText } from '../core/files';
import { LIMITS } from '../core/limits';
import type { Amendment, BranchRequest, Budget, Steering } from '../core/service/model';
import { UsageError } from './terminal';

export interface ResumeFlags {
  from?: string;
  only?: string;
  note?: string;
  agent?: string;
  oneMoreRound?: string;
  accept?: string;
  budget?: string[];
  detach?: boolean;
  live?: boolean;
  json?: boolean;
}

export interface RunFlags extends ResumeFlags, BranchRequest {
  tasks?: string;
  config?: string;
  name?: string;
  input?: string[];
  dryRun?: boolean;
  force?: boolean;
  resume?: boolean;
  mock?: boolean;
  plan?: boolean;
}

function splitPair(pair: string, form: string): [string, string] {
  const at = pair.indexOf('=');
  if (at < 1) throw new UsageError(`'${pair}' is not of the form ${form}.`);
  return [pair.slice(0, at).trim(), pair.slice(at + 1)];
}

function readBudget(pairs: readonly string[]): Budget {
  const entries = pairs
    .flatMap((list) => list.split(','))
    .map((pair) => {
      const [name, amount] = splitPair(pair, 'usd=10');
      if (!['usd', 'tokens', 'minutes'].includes(name) || !(Number(amount) > 0 && Number.isFinite(Number(amount))))
        throw new UsageError('--budget takes usd, tokens or minutes with a number above 0, as in usd=10.');
      return [name, Number(amount)];
    });
  return Object.fromEntries(entries);
}

function readSteering({ from, only, note, agent, accept, oneMoreRound, force }: RunFlags): Steering | undefined {
  if ((accept || oneMoreRound) && [accept, oneMoreRound, from, only, agent, force].filter(Boolean).length > 1)
    throw new UsageError(
      '--accept and --one-more-round cannot be combined with each other, --from, --only, --agent or --force.',
    );
  const stage = accept ?? oneMoreRound ?? from ?? only;
  if ((note || agent) && stage === undefined)
    throw new UsageError('--note and --agent apply to the stage of --from or --only.');
  const action = accept ? 'accept' : oneMoreRound ? 'one-more-round' : only ? 'only' : 'from';
  return stage === undefined ? undefined : { stage, action, note, agent };
}

export function readAmendment(flags: RunFlags): Amendment {
  return { steering: readSteering(flags), budget: flags.budget && readBudget(flags.budget) };
}

export function readInputs({ input }: RunFlags): Record<string, string> | undefined {
  const inputs = input
    ?.map((pair) => splitPair(pair, 'NAME=TEXT or NAME=@FILE'))
    .map(([name, value]) => [name, value.startsWith('@') ? readUserText(value.slice(1), LIMITS.includeBytes) : value]);
  return inputs && Object.fromEntries(inputs);
}
