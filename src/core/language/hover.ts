import type { Project } from '../agents/open-project';
import { own } from '../schema';
import { redactArguments } from '../secrets';
import { valueAt } from '../syntax/fields';
import { Problems } from '../syntax/problems';
import { locate, type Span, touches } from '../syntax/source';
import { YamlBlock } from '../syntax/yaml';
import { clip, inlineCode, listSome } from '../text';
import { resolveId } from '../workflow/compose';
import type { LoadedWorkflow } from '../workflow/load';
import { TOKEN_MEANINGS } from '../workflow/templates';
import { analyse, isConfig, sourceOf } from './analysis';
import { MODE_MEANINGS, namesAgent, routeOf, slotAt } from './keys';
import { lastResults, startOf } from './last-results';
import { type Mention, mentionAt, stageTokens } from './names';
import { summarise } from './outline';
import type { Hover, Query } from './types';

const QUOTED_CHARS = 1200;
/** Well beyond what is shown, so that a secret at the cut is still recognised. */
const READ_BYTES = 64 * 1024;
const RESULT_TITLE = /^# .* Results\n\nGenerated: .*\n\n(## Output\n\n)?/;

export function hover(query: Query, offset: number): Hover | undefined {
  if (isConfig(query.file)) {
    const source = sourceOf(query);
    return explainYaml(new YamlBlock(source, 0, source.text.length, new Problems()), offset);
  }
  const loaded = analyse(query);
  const document = loaded.composition?.root.document;
  if (!document) return undefined;
  const mention = mentionAt(loaded.composition, offset);
  if (mention) return explainStage(mention, loaded);
  const token = stageTokens(document).find(({ span }) => touches(span, offset));
  const meaning = token && own(TOKEN_MEANINGS, token.kind === 'artifact' ? token.name : token.kind);
  if (meaning) return { location: locate(token.span), markdown: meaning };
  return explainYaml(document.yaml, offset, loaded.project);
}

function explainYaml(yaml: YamlBlock, offset: number, project?: Project): Hover | undefined {
  const found = yaml.scalarAt(offset);
  if (!found) return undefined;
  const { path, span, isKey } = found;
  const location = locate(span);
  if (isKey) {
    const slot = slotAt(yaml, path);
    if (!slot?.description) return undefined;
    const choices = slot.choices.length ? `\n\nOne of: ${slot.choices.map(inlineCode).join(', ')}.` : '';
    return {
      location,
      markdown: `${inlineCode(String(path.at(-1)))}: ${slot.description.replaceAll('<', '\\<')}${choices}`,
    };
  }
  const word = String(valueAt(yaml.value, path)).trim();
  if (project && namesAgent(path)) return explainAgent(word, span, project);
  const meaning = routeOf(path) === 'nodes.mode' && own<string>(MODE_MEANINGS, word);
  return meaning ? { location, markdown: meaning } : undefined;
}

function explainAgent(name: string, span: Span, { agents, masker }: Project): Hover | undefined {
  const agent = agents.find(name);
  if (!agent) return undefined;
  const { builtIn, adapter, fields, mock } = agent;
  const facts = [
    `Agent ${inlineCode(name)}: ${builtIn ? 'built in' : `from config.yml, of kind ${fields.provider_kind}`}.`,
    mock ? 'The mock answers, and no program starts.' : builtIn && `${adapter.title}.`,
    fields.default_model && `Default model: ${inlineCode(fields.default_model)}.`,
    agents.whyMissing(agent) && '**Its program is not installed.**',
  ];
  const command = redactArguments([...fields.cli_cmd, ...fields.extra_args]).join(' ');
  return {
    location: locate(span),
    markdown: facts.filter(Boolean).join(' '),
    quoted: builtIn ? undefined : clip(masker.mask(command), QUOTED_CHARS),
  };
}

function explainStage({ span, stage, id }: Mention, { composition, project }: LoadedWorkflow): Hover {
  const { needs } = stage.fields;
  const last =
    composition &&
    lastResults(project.root, composition.root.document)(resolveId(composition, composition.root, id), 'output');
  const lines = [
    `Stage ${inlineCode(id)}${stage.broken ? '' : `, ${inlineCode(summarise(stage.fields))}`}`,
    needs.length > 0 && `Needs ${listSome(needs.map(inlineCode))}.`,
    last ? `Last output, from run ${last.runId}:` : 'No output from a recent run.',
  ];
  return {
    location: locate(span),
    markdown: lines.filter(Boolean).join('\n\n'),
    quoted: last && clip(project.masker.mask(startOf(last, READ_BYTES)).replace(RESULT_TITLE, ''), QUOTED_CHARS),
  };
}
