import * as path from 'node:path';
import { type Project, type ProjectRef, projectWith } from '../agents/open-project';
import { loadConfig } from '../config/config';
import { isInside, posixRelative, realPath } from '../files';
import { findProjectRoot } from '../project';
import { type Problem, Problems } from '../syntax/problems';
import { type Buffers, readSource } from '../syntax/read-source';
import { Source, textOf } from '../syntax/source';
import { checkAgents } from './check-agents';
import { StageIndex } from './check-graph';
import { checkStage } from './check-stage';
import { compileStages } from './compile';
import type { CompileContext } from './compile-context';
import { type Composition, compose, resolveId } from './compose';
import { type DeclaredStage, type Parse, parseWorkflow, type WorkflowDocument } from './document';
import { type Graph, knownVariables, type Stage } from './graph';
import { Includes } from './includes';

export interface LoadOptions extends ProjectRef {
  file: string;
  configFile?: string;
  buffers?: Buffers;
  /** Texts for the workflow's public inputs, by name. */
  inputs?: Readonly<Record<string, string>>;
  /** What input stages read earlier, by their ids. It stands in for a file that can no longer be read. */
  earlierInputs?: CompileContext['earlierInputs'];
  supplied?: CompileContext['supplied'];
  /** Every agent is replaced by the mock. */
  mock?: boolean;
  /** How to report an agent whose program is not installed. A dry run does not look. */
  missingPrograms?: 'error' | 'warning' | 'ignore';
  /** The editor parses through a cache. */
  parse?: Parse;
}

export interface LoadedWorkflow {
  project: Project;
  problems: Problem[];
  /** Whatever was understood, also of a broken file. */
  composition?: Composition;
  index?: StageIndex;
  /** Compiled as far as possible: a token that has an error is left out. */
  stages?: Stage[];
  /** Only where there are no errors. */
  graph?: Graph;
}

/** The one validator: the editor, `validate` and `run` all come through here. It writes nothing. */
export function loadWorkflow(options: LoadOptions): LoadedWorkflow {
  const { root, buffers, parse = parseWorkflow } = options;
  const file = realPath(options.file);
  const reported = new Problems();
  const config = loadConfig(root, reported, { file: options.configFile, buffers });
  const project = projectWith(options, config, Boolean(options.mock || config.mock));
  const source = readSource(file, buffers, new Source(file, '').span(0), reported);
  const document = source && parse(source, reported);
  if (!document) return { project, problems: reported.list };
  const problems = document.yaml.hasSyntaxErrors ? new Problems() : reported;

  // A workflow that is kept elsewhere imports from where it is kept.
  const importRoot = isInside(root, file) ? root : findProjectRoot(path.dirname(file));
  const composition = compose(document, importRoot, buffers, problems, parse);
  const documents = [...new Set(composition.scopes.map((scope) => scope.document))];
  for (const stage of new Set(composition.stages.map(({ declared }) => declared))) checkStage(stage, problems);
  for (const each of documents.slice(1)) warnOfIgnoredKeys(each, document, problems);
  const index = new StageIndex(composition, problems);
  index.check();

  const inputs = Object.fromEntries(
    Object.entries(document.fields.inputs).map(([name, id]) => [name, resolveId(composition, composition.root, id)]),
  );
  const context: CompileContext = {
    root,
    config,
    composition,
    index,
    includes: new Includes(root, config.allowedPaths),
    environment: process.env,
    boundInputs: bindInputs(document, inputs, options.inputs ?? {}, problems),
    earlierInputs: options.earlierInputs,
    supplied: options.supplied,
    problems,
  };
  const stages = compileStages(context);
  project.masker = project.masker.knowing(knownVariables(stages));
  checkAgents(context, project, options.missingPrograms ?? 'error');
  checkRepeat(context);
  hintAtAdditions(document, problems);

  const { name, budget, setup, repeat_force_run_count: repeat } = document.fields;
  const sources = documents.map(({ source: { file, text } }) => ({ file, text }));
  const graph = reported.errorCount
    ? undefined
    : { name, identity: posixRelative(root, file), stages, sources, inputs, budget, repeat, setup };
  return { project, problems: reported.list, composition, index, stages, graph };
}

function bindInputs(
  document: WorkflowDocument,
  inputs: Record<string, string>,
  given: Readonly<Record<string, string>>,
  problems: Problems,
): Map<string, string> {
  const names = Object.keys(inputs);
  const bound = new Map<string, string>();
  for (const [name, text] of Object.entries(given)) {
    if (names.includes(name)) bound.set(inputs[name] ?? '', text);
    else
      problems.error(
        'unknown-input',
        document.yaml.keyAt(['inputs']),
        `This workflow has no input '${name}'. ${names.length ? `It has: ${names.join(', ')}.` : "Declare it under 'inputs'."}`,
      );
  }
  return bound;
}

function checkRepeat({ composition, config, problems }: CompileContext): void {
  const { fields, yaml } = composition.root.document;
  if (
    fields.repeat_force_run_count &&
    (config.settings.workspace.enabled || composition.scopes.some((scope) => scope.worktrees.length))
  ) {
    problems.error(
      'repeat',
      yaml.keyAt(['repeat_force_run_count']),
      "'repeat_force_run_count' needs 'settings.workspace.enabled: false' and no worktrees.",
    );
  }
}

function warnOfIgnoredKeys({ fields, yaml }: WorkflowDocument, root: WorkflowDocument, problems: Problems): void {
  if (fields.setup && !root.fields.setup)
    problems.warn(
      'ignored-key',
      yaml.keyAt(['setup']),
      'This does not run while the file is imported. Give the importing workflow its own.',
    );
  if (Object.keys(fields.budget).length)
    problems.warn(
      'ignored-key',
      yaml.keyAt(['budget']),
      'This budget does not hold while the file is imported. Give the importing workflow one.',
    );
}

function hintAtAdditions({ stages, fields, yaml }: WorkflowDocument, problems: Problems): void {
  const additionIn = ({ fields: { mode }, keys }: DeclaredStage): string | undefined =>
    mode === 'gate' || mode === 'command'
      ? 'mode'
      : keys.find((key) => ['when', 'plan', 'read_only', 'timeout_seconds', 'attach', 'mcp'].includes(key));
  const stage = stages.find(additionIn);
  const key = stage && additionIn(stage);
  const inStage = stage && key && (key === 'mode' ? stage.at(key) : stage.keyAt(key));
  const atTop = Object.keys(fields.budget).length ? 'budget' : fields.setup && 'setup';
  const span = atTop ? yaml.keyAt([atTop]) : inStage;
  if (span)
    problems.hint(
      'crewdeck-only',
      span,
      `'${textOf(span)}' is a Crewdeck addition: Crewplane itself will not run this file.`,
    );
}
