import { sha256 } from '../hash';
import { redactArguments } from '../secrets';
import { billingVariablesOf } from './detect';
import type { Project } from './open-project';
import { type Agents, isAcp, isCli } from './registry';
import type { Agent } from './types';

/** What a person should see before programs are started for them. */
export interface Consent {
  commands: string[];
  bypasses: string[];
  billing: string[];
  /** Changes whenever any of it does, hidden values included. */
  digest: string;
  /** What `digest` becomes once the billing variables are withheld. */
  digestWithoutBilling: string;
}

const BYPASS = /dangerously|yolo|bypassPermissions|danger-full-access|^--allow-all|^COPILOT_ALLOW_ALL=|^--auto$|^-y$/i;

function quote(word: string): string {
  return /^[\w@%+=:,./[\]-]+$/.test(word) ? word : JSON.stringify(word);
}

/** A built-in agent has no command line of the user's to show, so its name and place say more. */
function describeBuiltIn(agents: Agents, agent: Agent | undefined): string | undefined {
  return agent?.builtIn && !isAcp(agent)
    ? `${agent.adapter.title}: ${agents.programOf(agent)?.file ?? agent.name}`
    : undefined;
}

/** Undefined where nothing would be started. `others` are command stages and setup profiles, by what they are for. */
export function consentFor(
  { agents, config, masker }: Project,
  names: readonly string[],
  others: readonly [label: string, command: string | readonly string[], variables?: unknown][] = [],
): Consent | undefined {
  const started = names.map((name) => agents.get(name)).filter((agent) => isCli(agent.adapter));
  const lines: (typeof others)[number][] = [
    ...started.map(({ name, fields }): [string, string[]] => [
      `Agent ${name}`,
      [...Object.entries(fields.environment).map((pair) => pair.join('=')), ...fields.cli_cmd, ...fields.extra_args],
    ]),
    ...others,
  ];
  if (!lines.length) return undefined;
  const billing = [...new Set(started.flatMap((agent) => billingVariablesOf(agents, agent)))];
  const { allowedPaths } = config;
  const digestWith = (billed: string[]): string =>
    sha256(JSON.stringify([lines.map((line) => JSON.stringify(line)).sort(), billed, allowedPaths]));
  const show = (command: string | readonly string[]): string =>
    masker.mask(typeof command === 'string' ? command : redactArguments(command).map(quote).join(' '));
  return {
    commands: [
      ...new Set(
        lines.map(([label, command], index) => describeBuiltIn(agents, started[index]) ?? `${label}: ${show(command)}`),
      ),
      ...allowedPaths.map((allowed) => `Prompts may include files from ${allowed}`),
    ],
    bypasses: [
      ...new Set(
        lines.flatMap(([, command]) =>
          (typeof command === 'string' ? command.split(/\s+/) : command).filter((word) => BYPASS.test(word)),
        ),
      ),
    ],
    billing,
    digest: digestWith(billing),
    digestWithoutBilling: digestWith([]),
  };
}
