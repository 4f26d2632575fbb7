// biome-ignore-all lint/suspicious/noTemplateCurlyInString: `${1:…}` is the editor's snippet syntax.
import { listAgents } from '../agents/detect';
import type { Project } from '../agents/open-project';
import type { Span } from '../syntax/source';
import { lineAround } from './cursor';
import { MODE_MEANINGS } from './keys';
import { literal, placed, type Suggestion } from './suggest';
import type { Completion } from './types';

/** Agents that can run here, the user's default first. */
function usableAgents({ agents, preferences }: Project): string[] {
  // The editor's model and Ollama cannot read or edit the project.
  const names = listAgents(agents)
    .filter(({ name, available, guard }) => available && (guard !== 'no tools' || name === preferences.defaultAgent))
    .map(({ name }) => name);
  return names.sort((a, b) => Number(b === preferences.defaultAgent) - Number(a === preferences.defaultAgent));
}

function stageKinds(
  project: Project,
  previous: string | undefined,
): [label: string, detail: string, lines: string[]][] {
  const [first = 'mock', second = first] = usableAgents(project).map(literal);
  const needs = previous ? [`needs: [\${9:${literal(previous)}}]`] : [];
  const list = `\${2:${literal(previous ?? 'list')}}`;
  return [
    ['agent stage', 'One agent answers the prompt.', ['mode: sequential', `providers: [\${2:${first}}]`, ...needs]],
    [
      'review loop',
      'One agent works until another approves.',
      [
        'mode: sequential',
        `providers: [\${2:${first}}, {provider: \${3:${second}}, role: reviewer}]`,
        'depth: 3',
        ...needs,
      ],
    ],
    [
      'parallel stage',
      MODE_MEANINGS.parallel,
      ['mode: parallel', `providers: [\${2:${first}}, \${3:${second}}]`, ...needs],
    ],
    ['input stage', MODE_MEANINGS.input, ['mode: input', 'source: "{{file:${2:request.md}}}"']],
    ['gate', MODE_MEANINGS.gate, ['mode: gate', ...needs]],
    ['command stage', MODE_MEANINGS.command, ['mode: command', 'run: ${2:npm test}', ...needs]],
    [
      'foreach stage',
      MODE_MEANINGS.foreach,
      [
        'mode: foreach',
        `needs: [${list}]`,
        `items: "{{${list}.findings}}"`,
        'max_items: 10',
        'workflow: ${3:./one-item.task.md}',
        'item_input: ${4:item}',
      ],
    ],
  ];
}

/** Whole stages, for a word that stands alone between two stages, however far it is indented. They replace its line. */
export function stageSnippets(word: Span, load: () => { project: Project; previous?: string }): Completion[] {
  const { source, start, end } = word;
  const { before, after } = lineAround(word);
  const [isStart, typed = '', dash] = /^([ \t]*)(- +)?$/.exec(before) ?? [];
  if (isStart === undefined || after.trim()) return [];
  const filled = (text: string): string[] => text.split(/\r\n?|\n/).filter((line) => /^\s*[^\s#]/.test(line));
  const above = filled(source.text.slice(0, start - before.length));
  const top = above.findLastIndex((line) => /^(?!- )\S/.test(line));
  if (!/^nodes:\s*(#.*)?$/.test(above[top] ?? '')) return [];
  const [next = ''] = filled(source.text.slice(end));
  const [, indent = typed || (dash ? '' : '  ')] = /^( *)- /.exec(above[top + 1] ?? next) ?? [];
  const splitsStage = next.search(/\S/) > indent.length || (top < above.length - 1 && /:\s*$/.test(above.at(-1) ?? ''));
  // A dash further in adds to a list of the stage above, if that ends in one.
  if (splitsStage || (dash && typed.length > indent.length && above.at(-1)?.startsWith(`${typed}- `))) return [];
  const { project, previous } = load();
  const suggestions = stageKinds(project, previous).map(
    ([label, detail, lines]): Suggestion => ({
      kind: 'snippet',
      label,
      detail,
      filterText: (dash ?? '') + label,
      snippet: [`${indent}- id: \${1:name}`, ...lines].join(`\n${indent}  `),
    }),
  );
  return placed(source.span(start - before.length, end), suggestions);
}

export const WORKFLOW_SNIPPET: Suggestion = {
  kind: 'snippet',
  label: 'workflow',
  detail: 'A workflow with one stage.',
  snippet:
    '---\nname: ${1:My workflow}\nnodes:\n  - id: ${2:work}\n    mode: sequential\n    providers: [${3:mock}]\n---\n\n## ${2:work}\n\n${0:Say what the agent should do.}\n',
};
