// biome-ignore-all lint/suspicious/noTemplateCurlyInString: `${1:…}` is the editor's snippet syntax.
import { MODE_MEANINGS } from './keys';
import type { Suggestion } from './suggest';

const STAGES: [label: string, detail: string, lines: string[]][] = [
  ['agent stage', 'One agent answers the prompt.', ['mode: sequential', 'providers: [${2:claude}]']],
  [
    'review loop',
    'One agent works until another approves.',
    ['mode: sequential', 'providers: [${2:codex}, {provider: ${3:claude}, role: reviewer}]', 'depth: 3'],
  ],
  ['parallel stage', MODE_MEANINGS.parallel, ['mode: parallel', 'providers: [${2:claude}, ${3:codex}]']],
  ['input stage', MODE_MEANINGS.input, ['mode: input', 'source: "{{file:${2:request.md}}}"']],
  ['gate', MODE_MEANINGS.gate, ['mode: gate', 'needs: [$2]']],
  ['command stage', MODE_MEANINGS.command, ['mode: command', 'run: ${2:npm test}', 'needs: [$3]']],
  [
    'foreach stage',
    MODE_MEANINGS.foreach,
    [
      'mode: foreach',
      'needs: [${2:list}]',
      'items: "{{${2:list}.findings}}"',
      'max_items: 10',
      'workflow: ${3:./one-item.task.md}',
      'item_input: ${4:item}',
    ],
  ],
];

/** The editor indents the later lines of a snippet like its first, so `dash` is what that line has beyond it. */
export function stageSnippets(dash: { typed: boolean; width: number }): Suggestion[] {
  return STAGES.map(([label, detail, lines]) => ({
    kind: 'snippet',
    label,
    detail,
    snippet: [`${dash.typed ? '' : '- '}id: \${1:name}`, ...lines].join(`\n${' '.repeat(dash.width)}`),
  }));
}

export const WORKFLOW_SNIPPET: Suggestion = {
  kind: 'snippet',
  label: 'workflow',
  detail: 'A workflow with one stage.',
  snippet:
    '---\nname: ${1:My workflow}\nnodes:\n  - id: ${2:work}\n    mode: sequential\n    providers: [${3:mock}]\n---\n\n## ${2:work}\n\n${0:Say what the agent should do.}\n',
};
