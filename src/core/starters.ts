import { existsSync } from 'node:fs';
import * as path from 'node:path';
import buildWithReview from '../../examples/starters/build-with-review.task.md';
import compareDesigns from '../../examples/starters/compare-designs.task.md';
import config from '../../examples/starters/config.yml';
import firstLook from '../../examples/starters/first-look.task.md';
import oneStage from '../../examples/starters/one-stage.task.md';
import parallelAudit from '../../examples/starters/parallel-audit.task.md';
import planBuildTest from '../../examples/starters/plan-build-test.task.md';
import request from '../../examples/starters/request.md';
import reviewDiff from '../../examples/starters/review-diff.task.md';
import ticketToPullRequest from '../../examples/starters/ticket-to-pull-request.task.md';
import { UserError } from './errors';
import { readIfPresent, writeNew } from './files';
import { projectPath, topLevelWorkflows, WORKFLOW_SUFFIX, writeNewWorkflow } from './project';
import { slug } from './text';

const ON_THE_MOCK = ' It runs on the mock agent until you name another.';
const FIRST = 'first-look';
const EMPTY = 'one-stage';
const TEXTS: Record<string, string> = {
  [EMPTY]: oneStage,
  [FIRST]: firstLook,
  'plan-build-test': planBuildTest,
  'ticket-to-pull-request': ticketToPullRequest,
  'build-with-review': buildWithReview,
  'review-diff': reviewDiff,
  'parallel-audit': parallelAudit,
  'compare-designs': compareDesigns,
};

export interface Starter {
  id: string;
  name: string;
  description: string;
}

export function listStarters(): Starter[] {
  return Object.entries(TEXTS).map(([id, text]) => ({
    id,
    name: /^name: (.*)/m.exec(text)?.[1] ?? id,
    description: /^description: (.*)/m.exec(text)?.[1]?.replace(ON_THE_MOCK, '') ?? '',
  }));
}

function fileOf(root: string, id: string): string {
  return path.join(projectPath(root, 'workflows'), id === FIRST ? '' : 'starters', id + WORKFLOW_SUFFIX);
}

function requestFile(root: string): string {
  return path.join(projectPath(root, 'workflows'), 'starters', 'request.md');
}

function withAgent(text: string, agent: string): string {
  const name = /^[a-z][\w-]*$/i.test(agent) ? agent : JSON.stringify(agent);
  return agent === 'mock'
    ? text
    : text.replace(/^ +providers: .*/gm, (line) => line.replaceAll('mock', () => name)).replace(ON_THE_MOCK, '');
}

/** Overwrites nothing, and gives the files that it wrote. */
export function initProject(root: string): string[] {
  // A second workflow at the top would stop a plain `run` from finding the project's own.
  const ids = Object.keys(TEXTS).filter((id) => id !== EMPTY && (id !== FIRST || !topLevelWorkflows(root).length));
  const files = [
    [projectPath(root, 'config.yml'), config],
    ...ids.map((id) => [fileOf(root, id), TEXTS[id]]),
    [requestFile(root), request],
  ];
  return files.flatMap(([file = '', text = '']) => {
    if (existsSync(file)) return [];
    writeNew(file, text);
    return [file];
  });
}

/** Moves the starters that nobody has edited from the mock to `agent`, and gives their files. */
export function switchStarters(root: string, agent: string): string[] {
  return Object.entries(TEXTS).flatMap(([id, text]) => {
    const file = fileOf(root, id);
    if (agent === 'mock' || readIfPresent(file)?.replaceAll('\r\n', '\n') !== text.replaceAll('\r\n', '\n')) return [];
    writeNew(file, withAgent(text, agent));
    return [file];
  });
}

export function newWorkflow(root: string, starter: string, name: string, agent: string): string {
  const text = TEXTS[starter];
  if (!text) throw new UserError(`There is no starter '${starter}'.`);
  if (text.includes('request.md') && !existsSync(requestFile(root))) writeNew(requestFile(root), request);
  return writeNewWorkflow(
    projectPath(root, 'workflows'),
    slug(name),
    withAgent(text, agent).replace(/^name: .*/m, () => `name: ${JSON.stringify(name)}`),
  );
}
