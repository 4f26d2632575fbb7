import type { Failure } from '../failure';
import { own } from '../schema';
import { isCli, runsOwnProgram } from './registry';
import type { Agent } from './types';

/** By program: the version that is known to take all of our flags. */
const VERSIONS: Record<string, string> = {
  claude: '2.1.358',
  codex: '0.177.4',
  copilot: '1.0.102',
  gemini: '0.72.0',
  kilo: '7.7.7',
  opencode: '1.19.5',
  pi: '1.11.0',
};

const UNKNOWN_FLAG = /^(?:error: )?(?:unknown (?:option|argument|flag)s?|unexpected argument):? '?-{0,2}([\w-]+)/im;
/** Only flags whose values we choose. */
const UNKNOWN_VALUE =
  /(?:Argument: |^error: (?:option|invalid value .* for) '--)((?:output-)?format|(?:permission-|approval-)?mode)\b/m;
/** OpenCode and Kilo print their help and no reason. */
const ONLY_HELP = /^\w+ run \[message\.\.\]$/m;

/** The failure of a CLI that turned down one of Crewdeck's own flags. */
export function tooOld(agent: Agent, stderr: string): Failure | undefined {
  const { adapter, fields } = agent;
  const version = isCli(adapter) && runsOwnProgram(agent) && own(VERSIONS, adapter.program);
  if (!version) return undefined;
  const flag = (UNKNOWN_FLAG.exec(stderr) ?? UNKNOWN_VALUE.exec(stderr))?.[1];
  const theirs = [...fields.cli_cmd, ...fields.extra_args].filter((word) => word.startsWith('-'));
  const isOurs = flag
    ? !theirs.some((word) => word.includes(flag))
    : ONLY_HELP.test(stderr) && theirs.every((word) => stderr.includes(word.replace(/=.*/s, '')));
  if (!isOurs) return undefined;
  return {
    code: 'model_or_config_error',
    message: `This ${adapter.title} does not take ${flag ? `the flag '${flag}'` : 'one of the flags'} as Crewdeck gives it. Version ${version} or later is needed.`,
    remedy: `Update it with: ${adapter.install}`,
  };
}
