import { writeFileSync } from 'node:fs';
import { UserError } from '../../errors';
import { type Piece, resultPieces, type Section, titled, trimmed, writeArtifact } from '../../records/results';
import { parseItems } from '../../workflow/collection';
import { type AgentStage, isReviewLoop, type Task } from '../../workflow/graph';
import { type Product, StageFailure, type Work } from '../context';
import { ReviewLoop } from '../review/loop';
import { publishGenerated } from './generated-files';
import { feedbackSection, type Prompt, paragraphs, renderPrompt } from './prompt';
import { noteQuestions } from './question';
import { Replay } from './replay';
import { callTask, describeTaskFailure, stageFailureOf, type TaskAnswer, textOf } from './task';
import { callAll } from './together';

/** The bodies of all findings blocks, found in one pass however many are left open. */
export function findingsIn(answer: string): string[] {
  const bodies: string[] = [];
  let start: number | undefined;
  for (const match of answer.matchAll(/<!--\s*(\/?)findings\s*-->/g)) {
    if (!match[1]) start ??= match.index + match[0].length;
    else if (start !== undefined) {
      bodies.push(answer.slice(start, match.index).trim());
      start = undefined;
    }
  }
  return bodies;
}

/** Checked here, since a stage that succeeded is reused, and its list would fail every later run alike. */
function asItems(body: string, { agent }: Task, maxItems: number): string {
  try {
    parseItems(body, maxItems);
    return body;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new StageFailure(`The findings of ${agent} cannot be used as items. ${error.message}`);
  }
}

function findingsOf(answer: TaskAnswer, { maxItems }: AgentStage): string {
  const { task, failure } = answer;
  if (failure && maxItems !== undefined) throw stageFailureOf([answer]);
  if (failure) return `The call of ${task.agent} failed, so it has no findings.`;
  const [body, ...more] = findingsIn(textOf(answer));
  if (body && !more.length) return maxItems === undefined ? body : asItems(body, task, maxItems);
  const fault = more.length
    ? `has ${more.length + 1} findings blocks`
    : body === undefined
      ? 'has no findings block'
      : 'has an empty findings block';
  throw new StageFailure(
    `The answer of ${task.agent} ${fault}. The prompt must ask for exactly one, between <!-- findings --> and <!-- /findings -->.`,
  );
}

export const FAILURE_TITLE = '# Invocation Failed';

function failureStub({ task, failure }: TaskAnswer): string {
  const facts = {
    Provider: task.agent,
    'Task ID': task.id,
    Error: failure?.message,
    'Failure Kind': failure?.code,
    Advice: failure?.remedy,
  };
  return `${FAILURE_TITLE}\n\n${Object.entries(facts)
    .map(([name, value]) => `- ${name}: ${value}\n`)
    .join('')}`;
}

async function ownPrompt(work: Work<AgentStage>): Promise<Prompt> {
  return paragraphs(await renderPrompt(work, work.stage.prompt, 'executor'), feedbackSection(work));
}

async function runParallel(work: Work<AgentStage>, replay: Replay): Promise<TaskAnswer[]> {
  const { stage } = work;
  let prompt: Promise<Prompt> | undefined;
  const once = (): Promise<Prompt> => {
    prompt ??= ownPrompt(work);
    return prompt;
  };
  const answers = await callAll(work, stage.tasks, (task) => callTask(work, { task, round: 1, replay, prompt: once }));
  const failed = answers.filter((answer) => answer.failure);
  for (const answer of failed) {
    const partial = textOf(answer);
    writeFileSync(
      answer.file,
      `<!-- crewplane:invocation_failed -->\n${failureStub(answer)}${partial && `\n## Partial answer\n\n${partial}`}`,
    );
  }
  const tolerated =
    stage.worktree?.kind !== 'worktree' && (stage.continueOnFailure || failed.length <= stage.failureThreshold);
  if (failed.length && !tolerated) throw stageFailureOf(failed);
  for (const answer of failed)
    work.run.journal.note(
      'warning',
      'invocation_failure_tolerated',
      `The stage goes on without ${describeTaskFailure(answer)}`,
      stage.id,
    );
  return answers;
}

async function runRepeated(work: Work<AgentStage>, replay: Replay): Promise<TaskAnswer[]> {
  let last: TaskAnswer[] = [];
  for (const task of work.stage.tasks) {
    for (let round = 1; round <= work.stage.depth; round++) {
      const answer = await callTask(work, { task, round, replay, prompt: () => ownPrompt(work) });
      if (answer.failure) throw stageFailureOf([answer]);
      last = [answer];
    }
  }
  return last;
}

async function runUnreviewed(work: Work<AgentStage>): Promise<TaskAnswer[]> {
  const replay = new Replay(work);
  return work.stage.mode === 'parallel' ? runParallel(work, replay) : runRepeated(work, replay);
}

export async function runAgentStage(work: Work<AgentStage>): Promise<Product> {
  const { run, stage } = work;
  const { answers, approved } = isReviewLoop(stage)
    ? await new ReviewLoop(work).run()
    : { answers: await runUnreviewed(work), approved: true };
  const as = ({ task }: TaskAnswer, body: Piece): Section => ({ agent: task.agent, role: task.role, body });
  const executors = answers.filter(({ task }) => task.role === 'executor');
  const findings = stage.findings ? executors.map((answer) => as(answer, findingsOf(answer, stage))) : undefined;
  const generated = publishGenerated(
    work,
    executors.map(({ task, file }) => ({ task: task.id, file })),
  );
  const sections = answers.map((answer) =>
    as(answer, answer.failure ? failureStub(answer).trim() : trimmed(answer.file)),
  );
  const artifacts = [
    writeArtifact(run.journal.folder, stage.id, 'output', [...resultPieces(stage.id, sections), generated.section]),
  ];
  if (findings)
    artifacts.push(
      writeArtifact(
        run.journal.folder,
        stage.id,
        'findings',
        findings.length === 1 ? [findings[0]?.body ?? '', '\n'] : titled(findings),
      ),
    );
  // Reviewers have judged a loop's answer, question or not.
  const asks = !isReviewLoop(stage) && noteQuestions(work, executors);
  return {
    artifacts: [...artifacts, ...generated.artifacts],
    not_approved: approved ? undefined : true,
    only_asks: asks || undefined,
  };
}
