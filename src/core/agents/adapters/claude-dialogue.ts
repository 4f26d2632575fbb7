import { Json } from '../../json';
import type { Ask, Channel, Dialogue, PermissionRequest, Reply } from '../types';
import { type Media, readMedia } from './media';
import { toolEnded } from './shared';

/** Its questions with a choice of answers come the same way as permissions, and nobody here could answer them. */
const ASKING = ['--permission-prompt-tool', 'stdio', '--disallowedTools', 'AskUserQuestion'];
const SUBJECTS = ['command', 'file_path', 'notebook_path', 'url', 'path'];
/** What a shell call may have besides its command, and still be just that command. */
const INCIDENTAL = ['description', 'timeout', 'run_in_background'];

function blocksOf({ file, type, base64 }: Media): object[] {
  return [
    { type: 'text', text: `Attached: ${file}` },
    {
      type: type.startsWith('image/') ? 'image' : 'document',
      source: { type: 'base64', media_type: type, data: base64 },
    },
  ];
}

function questionOf(tool: string, input: Json): [request: PermissionRequest, subject: string] {
  const key = SUBJECTS.find((each) => input.text(each));
  const subject = key ? input.text(key) : '';
  const isShell = key === 'command' && /^(Bash|PowerShell)$/.test(tool);
  const rest = Object.entries(Object(input.value))
    .filter(([name, value]) => name !== key && !(isShell && (INCIDENTAL.includes(name) || value === false)))
    .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`);
  const detail = [subject, ...rest].filter(Boolean).join('\n');
  return [{ tool, detail, command: isShell && !rest.length ? subject : undefined }, isShell ? detail : subject];
}

async function answer(request: Json, { permit }: Channel, reply: Reply, withdrawn: AbortSignal): Promise<object> {
  if (request.text('subtype') !== 'can_use_tool') return { subtype: 'error', error: 'Not supported' };
  const input = request.at('input');
  // Its own suggestions for "always" would be written to its settings, and may cover more than the person saw.
  const allowed = await permit(...questionOf(request.text('tool_name'), input), withdrawn);
  if (allowed) return { subtype: 'success', response: { behavior: 'allow', updatedInput: input.value } };
  if (allowed === false) toolEnded(reply, request.text('tool_use_id'), 'denied');
  return { subtype: 'success', response: { behavior: 'deny', message: 'The user did not allow this.' } };
}

async function answerRequests(channel: Channel, reply: Reply): Promise<void> {
  const open = new Map<string, AbortController>();
  try {
    for await (const line of channel.lines) {
      if (!/"(control_\w+|result)"/.test(line)) continue;
      const event = Json.parse(line);
      const [type, request_id] = [event.text('type'), event.text('request_id')];
      // It runs until its stdin closes. A sub-agent in the background may still ask after a result.
      if (type === 'result' && (event.is('is_error') || !reply.pending.size)) return;
      if (type === 'control_cancel_request') open.get(request_id)?.abort();
      if (type !== 'control_request') continue;
      const withdraw = new AbortController();
      open.set(request_id, withdraw);
      void answer(event.at('request'), channel, reply, withdraw.signal).then((response) => {
        open.delete(request_id);
        if (!withdraw.signal.aborted) channel.send({ type: 'control_response', response: { ...response, request_id } });
      });
    }
  } finally {
    for (const withdraw of open.values()) withdraw.abort();
  }
}

/** Attachments and permission requests need Claude Code's input as JSON. Other calls do without it. */
export function claudeDialogue(ask: Ask, reply: Reply): Dialogue | undefined {
  if (!ask.askPermission && !ask.attachments?.length) return undefined;
  const attached = (ask.attachments ?? []).flatMap((file) => blocksOf(readMedia(file)));
  return {
    args: ['--input-format', 'stream-json', ...(ask.askPermission ? ASKING : [])],
    hold(channel) {
      // It looks for commands and mentions in the last block, which the adapter has made safe.
      const content = [...attached, { type: 'text', text: ask.prompt }];
      channel.send({ type: 'user', message: { role: 'user', content } });
      return answerRequests(channel, reply);
    },
  };
}
