import * as path from 'node:path';
import type { Json } from '../../json';
import type { CliAdapter, Influences, Reply, Surroundings } from '../types';
import { addUsage, sum } from '../usage';
import { editingArgs, readOnlyArgs } from './pi-config';
import { inEach, jsonSettings } from './settings';
import { CUT_OFF, emitText, isImage, noteRetry, option, toolEnded, toolStarted } from './shared';

function decodeMessage(message: Json, reply: Reply): void {
  if (['error', 'aborted'].includes(message.text('stopReason'))) {
    const text = message.text('errorMessage') || message.text('stopReason');
    reply.error = { message: text, status: Number(/^\d{3}\b/.exec(text)?.[0]) || undefined };
    return;
  }
  const [cached, cacheWrite] = [message.number('usage.cacheRead'), message.number('usage.cacheWrite')];
  const input = sum(message.number('usage.input'), cached, cacheWrite);
  reply.usage = addUsage(reply.usage, {
    input,
    cached,
    cacheWrite,
    output: message.number('usage.output'),
    costUsd: message.number('usage.cost.total') || undefined,
  });
  reply.answer = message
    .items('content')
    .map((block) => block.text('text'))
    .join('');
  reply.error = message.text('stopReason') === 'length' ? CUT_OFF : undefined;
}

function influences({ folders, home, environment }: Surroundings): Influences {
  const own = environment.PI_CODING_AGENT_DIR ?? path.join(home, '.pi', 'agent');
  const both = [own, ...inEach(folders.slice(0, 1), '.pi')];
  return {
    instructions: [
      ...inEach([own, ...folders], 'AGENTS.override.md', 'AGENTS.md', 'CLAUDE.md'),
      ...inEach(both, 'SYSTEM.md', 'APPEND_SYSTEM.md'),
    ],
    settings: [
      {
        files: [...inEach(both, 'settings.json'), path.join(own, 'models.json')],
        pick: jsonSettings('defaultProvider', 'defaultModel', 'defaultThinkingLevel', 'providers'),
      },
    ],
  };
}

export const pi: CliAdapter = {
  title: 'Pi',
  program: 'pi',
  guarded: true,
  hasTools: true,
  reportsCost: true,
  takesEffort: true,
  takesAttachment: isImage,
  takesMcp: true,
  plainInCrewplane: true,
  install: 'npm install -g @earendil-works/pi-coding-agent (needs Node 22.19 or later)',
  login: 'pi, then /login',
  effortArgs: (effort) => ['--thinking', effort],
  influences,
  resumeArgs: (id) => ['--session', id],
  streamArgs: () => ['--print', '--mode', 'json', '--no-session', '--approve'],

  launch(ask) {
    return {
      args: [
        '-p',
        '--mode',
        'json',
        ...(ask.access === 'edit' ? editingArgs(ask) : readOnlyArgs(ask)),
        ...option('--model', ask.model),
        ...option('--thinking', ask.effort),
        ...option('--session', ask.session?.id),
        ...(ask.attachments ?? []).map((file) => `@${file}`),
      ],
    };
  },

  decode(event, reply) {
    const type = event.text('type');
    const update = event.at('assistantMessageEvent');
    if (type === 'session') reply.sessionId = event.text('id');
    else if (update.text('type') === 'text_delta') emitText(reply, 'text', update.text('delta'));
    else if (update.text('type') === 'thinking_delta') emitText(reply, 'reasoning', update.text('delta'));
    else if (type === 'message_end' && event.text('message.role') === 'assistant')
      decodeMessage(event.at('message'), reply);
    else if (type === 'tool_execution_start')
      toolStarted(reply, event.text('toolCallId'), event.text('toolName'), event.at('args'));
    else if (type === 'tool_execution_end') {
      const refused = /^Tool \S+ not found/.test(event.text('result.content.0.text'));
      toolEnded(reply, event.text('toolCallId'), !event.is('isError') ? 'done' : refused ? 'denied' : 'failed');
    } else if (type === 'auto_retry_start') noteRetry(reply, undefined, event.text('errorMessage'));
    else if (type === 'agent_settled') reply.done = !event.is('aborted');
    else return /^(agent|turn|message|tool_execution|auto_retry|entry)_/.test(type);
    return true;
  },
};
