import { writeFileSync } from 'node:fs';
import { keepsSessions } from '../../agents/call';
import { type Answer, resultPieces, titled, writeArtifact } from '../../records/results';
import { type AgentStage, isReviewLoop } from '../../workflow/graph';
import { type Product, StageFailure, type Work } from '../context';
import { ReviewLoop } from '../review/loop';
import { publishGenerated } from './generated-files';
import { feedbackSection, followUp, type Prompt, paragraphs, renderPrompt } from './prompt';
import { Replay } from './replay';
import { accessOf, callTask, describeTaskFailure, type TaskAnswer } from './task';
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

function findingsOf({ task, text, failure }: TaskAnswer): string {
  if (failure) return `The call of ${task.agent} failed, so it has no findings.`;
  const [body, ...more] = findingsIn(text);
  if (body && !more.length) return body;
  const fault = more.length
    ? `has ${more.length + 1} findings blocks`
    : body === undefined
      ? 'has no findings block'
      : 'has an empty findings block';
  throw new StageFailure(
    `The answer of ${task.agent} ${fault}. The prompt must ask for exactly one, between <!-- findings --> and <!-- /findings -->.`,
  );
}

function failureStub({ task, failure }: TaskAnswer): string {
  const facts = {
    Provider: task.agent,
    'Task ID': task.id,
    Error: failure?.message,
    'Failure Kind': failure?.kind,
    Advice: failure?.advice,
  };
  return `# Invocation Failed\n\n${Object.entries(facts)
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
  for (const answer of failed)
    writeFileSync(
      answer.file,
      `<!-- crewplane:invocation_failed -->\n${failureStub(answer)}${answer.text && `\n## Partial answer\n\n${answer.text}`}`,
    );
  const tolerated =
    stage.worktree?.kind !== 'worktree' && (stage.continueOnFailure || failed.length <= stage.failureThreshold);
  if (failed.length && !tolerated) throw new StageFailure(failed.map(describeTaskFailure).join('\n'), 'call');
  for (const answer of failed)
    work.run.journal.note(
      'warning',
      'invocation_failure_tolerated',
      `The stage goes on without ${describeTaskFailure(answer)}`,
      stage.id,
    );
  return answers;
}

/** Undefined where there is no session to go on in, so that the agent must be told everything again. */
async function followUpInSession(work: Work<AgentStage>, replay: Replay): Promise<TaskAnswer | undefined> {
  const { run, stage, key } = work;
  const { steering, steeredSession: earlier } = run;
  const [task, ...others] = stage.tasks;
  // A session belongs to the folder that it ran in, and a checkout is made anew for each call.
  if (!task || others.length || stage.depth > 1 || stage.worktree) return undefined;
  if (steering?.stage !== stage.id || !steering.note || earlier?.key !== key) return undefined;
  if (!keepsSessions(run.agents.get(task.agent), accessOf(work, task))) return undefined;
  run.steeredSession = undefined;
  const prompt = followUp(run.agents.masker.mask(steering.note));
  const answer = await callTask(work, { task, round: 1, replay, session: earlier.session, prompt: async () => prompt });
  if (!answer.failure) return answer;
  const message = `The session could not be continued, so the whole prompt is sent again. ${describeTaskFailure(answer)}`;
  run.journal.note('warning', 'session_lost', message, stage.id);
  return undefined;
}

async function runRepeated(work: Work<AgentStage>, replay: Replay): Promise<TaskAnswer[]> {
  let last: TaskAnswer[] = [];
  for (const task of work.stage.tasks) {
    for (let round = 1; round <= work.stage.depth; round++) {
      const answer = await callTask(work, { task, round, replay, prompt: () => ownPrompt(work) });
      if (answer.failure) throw new StageFailure(describeTaskFailure(answer), 'call');
      last = [answer];
    }
  }
  return last;
}

async function runUnreviewed(work: Work<AgentStage>): Promise<TaskAnswer[]> {
  const replay = new Replay(work);
  const answer = await followUpInSession(work, replay);
  if (answer) return [answer];
  return work.stage.mode === 'parallel' ? runParallel(work, replay) : runRepeated(work, replay);
}

export async function runAgentStage(work: Work<AgentStage>): Promise<Product> {
  const { run, stage } = work;
  const { answers, approved } = isReviewLoop(stage)
    ? await new ReviewLoop(work).run()
    : { answers: await runUnreviewed(work), approved: true };
  const as = (answer: TaskAnswer, text: string): Answer => ({ agent: answer.task.agent, role: answer.task.role, text });
  const executors = answers.filter(({ task }) => task.role === 'executor');
  const findings = stage.findings ? executors.map((answer) => as(answer, findingsOf(answer))) : undefined;
  const generated = publishGenerated(
    work,
    executors.map(({ task, file }) => ({ task: task.id, file })),
  );
  const sections = answers.map((answer) => as(answer, answer.failure ? failureStub(answer) : answer.text));
  const artifacts = [
    writeArtifact(run.folder, stage.id, 'output', [...resultPieces(stage.id, sections), generated.section]),
  ];
  if (findings)
    artifacts.push(
      writeArtifact(
        run.folder,
        stage.id,
        'findings',
        findings.length === 1 ? [`${findings[0]?.text}\n`] : titled(findings),
      ),
    );
  return { artifacts: [...artifacts, ...generated.artifacts], not_approved: approved ? undefined : true };
}
