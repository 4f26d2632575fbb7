import * as path from 'node:path';
import type { RequestPermissionRequest, RequestPermissionResponse } from '@agentclientprotocol/sdk';
import { isInside, posixRelative, realPath } from '../../files';
import { Json } from '../../json';
import { clip } from '../../text';
import type { Ask, Channel, Reply } from '../types';
import { addUsage, sum } from '../usage';
import { commandRules, simpleCommands } from './commands';
import { emitText } from './shared';

const EDITS = ['edit', 'delete', 'move'];

const nameOf = (tool: Json): string => tool.text('name') || tool.text('kind') || 'tool';

function commandOf(tool: Json): string {
  return tool.text('kind') === 'execute' ? tool.text('rawInput.command') : '';
}

function filesOf(tool: Json): string[] {
  return [...new Set([...tool.items('locations'), ...tool.items('content')].map((each) => each.text('path')))].filter(
    Boolean,
  );
}

/** All that an agent has said of a tool call. The protocol makes each part optional. */
function describe(tool: Json): string {
  const command = commandOf(tool);
  const input = Object.entries(Object(tool.at('rawInput').value))
    .filter(([name]) => !command || !['command', 'description', 'timeout'].includes(name))
    .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`);
  if (command) return [command, ...input].join('\n');
  const content = tool.items('content').map((each) => each.text('content.text') || each.text('newText'));
  return [tool.text('title'), ...filesOf(tool), ...(input.length ? input : content)].filter(Boolean).join('\n');
}

/** What an ACP agent reports and asks while it works on one prompt. */
export class AcpTurn {
  /** The next text starts the answer anew: what came before a tool call was a remark along the way. */
  private afterTool = false;
  private readonly shown = new Set<string>();
  /** Nothing was said since a tool was denied. Some agents end their turn there, with the work half done. */
  stoppedAtDenial = false;
  private costUsd: number | undefined;

  constructor(
    private readonly ask: Ask,
    private readonly reply: Reply,
    private readonly channel: Channel,
  ) {}

  update(update: Json): void {
    const { reply } = this;
    const text = update.text('content.text');
    switch (update.text('sessionUpdate')) {
      case 'agent_message_chunk':
        if (this.afterTool && text.trim()) [reply.answer, this.afterTool] = ['', false];
        if (text.trim()) this.stoppedAtDenial = false;
        reply.answer += text;
        emitText(reply, 'text', text);
        break;
      case 'agent_thought_chunk':
        emitText(reply, 'reasoning', text);
        break;
      case 'tool_call':
      case 'tool_call_update':
        this.track(update);
        break;
      case 'notice':
        emitText(reply, 'notice', [update.text('title'), update.text('description')].filter(Boolean).join(': '));
        break;
      case 'usage_update':
        if (update.text('cost.currency') === 'USD') this.costUsd = update.number('cost.amount');
        this.count(new Json(undefined));
    }
  }

  /** A cost is the session's total, so the tokens of this turn are made totals too. */
  count(response: Json): void {
    const [usage, quota] = [response.at('usage'), response.at('_meta.quota.token_count')];
    const [cached, cacheWrite, reasoning] = ['cachedRead', 'cachedWrite', 'thought'].map((kind) =>
      usage.number(`${kind}Tokens`),
    );
    const [input, output] = [usage.number('inputTokens'), usage.number('outputTokens')];
    // Agents differ in whether these two hold the other counts. The total tells.
    const isApart = (usage.number('totalTokens') ?? 0) > (input ?? 0) + (output ?? 0);
    const tokens = {
      input: isApart ? sum(input, cached, cacheWrite) : (input ?? quota.number('input_tokens')),
      output: isApart ? sum(output, reasoning) : (output ?? quota.number('output_tokens')),
      cached,
      cacheWrite,
      reasoning,
    };
    if (sum(tokens.input, tokens.output, this.costUsd) !== undefined)
      this.reply.usage = { ...addUsage(this.ask.session?.reported, tokens), costUsd: this.costUsd };
  }

  async decide(
    { toolCall, options }: RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const tool = this.track(new Json(toolCall), true);
    const [name, detail, command] = [nameOf(tool), describe(tool), commandOf(tool) || undefined];
    const subject = (EDITS.includes(tool.text('kind')) && filesOf(tool).join('\n')) || detail;
    const optionFor = (kind: string): string | undefined => options.find((option) => option.kind === kind)?.optionId;
    // The agent's own "always" may be written to its settings, and may cover more than the person saw.
    const allowing = optionFor('allow_once');
    const isAllowed =
      this.ask.access === 'edit' &&
      allowing !== undefined &&
      (this.needsNoAsking(tool) || (await this.channel.permit({ tool: name, detail, command }, subject, withdrawn)));
    if (isAllowed === undefined) return { outcome: { outcome: 'cancelled' } };
    if (!isAllowed) {
      this.stoppedAtDenial = true;
      this.reply.tools.delete(toolCall.toolCallId);
      const helps = this.ask.access === 'edit' && allowing !== undefined;
      this.reply.emit({
        type: 'denied',
        name,
        detail: clip(command ?? tool.text('title'), 500),
        command: helps ? command : undefined,
      });
    }
    const optionId = isAllowed ? allowing : optionFor('reject_once');
    return { outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } };
  }

  /** An allowed command, or an edit in the project. Hidden files hold Git's and the agents' own settings. */
  private needsNoAsking(tool: Json): boolean {
    const { allowedCommands, cwd } = this.ask;
    const [command, rules] = [commandOf(tool), commandRules(allowedCommands)];
    const parts = simpleCommands(command);
    if (parts.length) return rules.includes(command) || parts.every((part) => rules.includes(part));
    const [root, files] = [realPath(cwd), filesOf(tool).map((file) => realPath(path.resolve(cwd, file)))];
    const isOrdinary = (file: string): boolean => isInside(root, file) && !/(^|\/)\./.test(posixRelative(root, file));
    return tool.text('kind') === 'edit' && files.length > 0 && files.every(isOrdinary);
  }

  /** An update has only the fields that changed. */
  private track(update: Json, isAsking = false): Json {
    const { reply } = this;
    const id = update.text('toolCallId');
    const known = reply.tools.get(id)?.input;
    const changes = Object.entries(Object(update.value)).filter(([, value]) => value != null);
    const tool = new Json({ ...Object(known?.value), ...Object.fromEntries(changes) });
    const [name, status] = [nameOf(tool), tool.text('status')];
    const isNew = !known && !this.shown.has(id);
    // A call is often announced before its input is known.
    const hasBegun = isAsking || status !== 'pending' || commandOf(tool) !== '';
    if (hasBegun && !this.shown.has(id)) {
      this.shown.add(id);
      const detail = commandOf(tool) || (EDITS.includes(tool.text('kind')) && filesOf(tool).join(', '));
      reply.emit({ type: 'tool', name, detail: clip(detail || tool.text('title'), 500) });
    }
    this.afterTool ||= isNew;
    if (status === 'completed' && EDITS.includes(tool.text('kind')))
      for (const file of [...filesOf(tool), ...(known ? filesOf(known) : [])]) reply.edited.add(file);
    if (status === 'completed' || status === 'failed') reply.tools.delete(id);
    else reply.tools.set(id, { name, input: tool });
    return tool;
  }
}
