import * as path from 'node:path';
import type { AgentOutcome, CallListener } from '../../agents/executor';
import type { Access, AgentEvent, Session } from '../../agents/types';
import { listSome } from '../../text';
import type { AgentStage, Task } from '../../workflow/graph';
import type { Workspace } from '../../workspace/workspace';
import type { Work } from '../context';
import { PermissionQuestions } from '../permissions';
import type { CallFiles, Round } from './call-files';
import { captureGenerated } from './generated-files';
import { inWorkspace } from './workspace';

interface StageCall extends Round {
  task: Task;
  prompt: string;
  files: CallFiles;
  session?: Session;
}

/** A reviewer from config.yml keeps the arguments that it was given; a built-in one can only read. */
export function accessOf({ run, stage }: Work<AgentStage>, task: Task): Access {
  const isBuiltInReviewer = task.role === 'reviewer' && run.project.agents.get(task.agent).builtIn;
  return stage.access !== 'edit' || isBuiltInReviewer ? 'read-only' : 'edit';
}

function listenerFor(work: Work<AgentStage>, task: Task, workspace: Workspace): CallListener {
  const { run, stage, signal } = work;
  const { journal, turn } = run;
  const place = { node_id: stage.id, task_id: task.id };
  const questions = accessOf(work, task) === 'edit' ? new PermissionQuestions(run, place) : undefined;
  const emit = (event: AgentEvent): void => {
    turn?.onEvent(event);
    if (event.type === 'denied') {
      const command = questions?.refusedCommands.has(event.command ?? '') === false ? event.command : undefined;
      journal.add({ event_type: 'tool_denied', ...place, tool: event.name, detail: event.detail, command });
    } else if (event.type === 'notice' || event.type === 'retry') {
      const operation = (event.type === 'notice' && event.operation) || 'agent_notice';
      journal.note('warning', operation, `${task.agent}: ${event.text}`, stage.id);
    }
  };
  const beforeRetry: CallListener['beforeRetry'] = ({ reason, seconds }, failure) => {
    const message =
      reason === 'configured'
        ? `${task.agent}: ${(failure?.message ?? 'The output matches a retry rule').replace(/\.$/, '')}.`
        : `${task.agent} is at its ${reason === 'quota' ? 'usage limit' : 'capacity'}.`;
    journal.add({
      event_type: 'runtime_log',
      level: 'warning',
      operation: reason === 'quota' ? 'quota_retry_scheduled' : 'retry_scheduled',
      message,
      ...place,
      retry_at: new Date(Date.now() + seconds * 1000).toISOString(),
    });
    return workspace.reset();
  };
  // Somebody is waiting for a turn's answer, and would rather not sit out a quota.
  return { signal, emit, ask: run.isAttended && questions?.ask, beforeRetry: turn ? undefined : beforeRetry };
}

/** Has the executor make one call of a stage, in the workspace that suits it. */
export function callExecutor(work: Work<AgentStage>, call: StageCall): Promise<AgentOutcome> {
  const { run, stage } = work;
  const { journal, project, turn } = run;
  const { task, round, audit, files } = call;
  const [agent, access] = [project.agents.get(task.agent), accessOf(work, task)];
  const executes = task.role === 'executor';
  const edits = access === 'edit';
  const warn = (operation: string, message: string): void => journal.note('warning', operation, message, stage.id);

  return inWorkspace(work, { agent, readOnly: !edits, keepsEdits: executes && edits }, async (workspace) => {
    const origin = {
      stage: stage.id,
      task: task.id,
      role: task.role,
      round,
      audit,
      findings: stage.findings && executes,
      outputFile: files.answer,
      inWorkspace: workspace.kind === 'checkout',
    };
    const outcome = await run.executor.callAgent(
      {
        agent: agent.name,
        prompt: call.prompt,
        access,
        cwd: workspace.folder,
        copyOf: workspace.kind === 'copy' ? run.projectFolder.root : undefined,
        model: task.model,
        effort: task.effort,
        maxTurns: turn?.maxTurns,
        timeoutSeconds: stage.timeoutSeconds,
        // A session has seen them already.
        attachments: call.session
          ? undefined
          : stage.attachments?.map(({ includedFrom }) => path.resolve(project.root, includedFrom)),
        mcp: stage.mcp,
        session: call.session ?? turn?.session,
        origin: turn ? undefined : origin,
        files: { answer: files.answer, activity: files.activity, log: project.config.keepLogs ? files.log : undefined },
      },
      listenerFor(work, task, workspace),
    );
    const { failure, idle } = outcome;
    if (failure?.code === 'timeout')
      warn(idle ? 'invocation_idle_timeout' : 'invocation_timeout', `${task.agent}: ${failure.message}.`);
    if (edits && executes && !failure) await captureGenerated(work, workspace, files.answer);
    const mayHaveMeddled = edits && !executes && !agent.mock && workspace.kind === 'project';
    const changed = mayHaveMeddled ? await workspace.changedFiles() : [];
    if (changed.length)
      warn('reviewer_changed_files', `The project's files changed while ${task.agent} reviewed: ${listSome(changed)}.`);
    const folder = journal.run.branch === undefined ? undefined : workspace.folder;
    return { ...outcome, session: outcome.session && { ...outcome.session, folder } };
  });
}
