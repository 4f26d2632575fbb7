import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  type AnyMessage,
  type ClientContext,
  type ContentBlock,
  client,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk';
import { UserError } from '../../errors';
import type { FailureCode } from '../../failure';
import { Json } from '../../json';
import { clip, listSome } from '../../text';
import { wait } from '../../wait';
import type { Ask, Channel, Dialogue, Reply } from '../types';
import { AcpTurn } from './acp-turn';
import { type Media, readMedia } from './media';
import { emitText, notACommand } from './shared';

/** Long enough for `npx` to fetch the program first. */
const START_SECONDS = 120;
/** Some agents print a banner or a log line. One that prints only such lines, or falls silent after one, is lost. */
const [MOST_STRAY_LINES, STRAY_SECONDS] = [200, 30];
/** Some agents go on replaying a session after they have said that it is loaded. */
const REPLAY_QUIET_SECONDS = 0.3;
const AUTH_REQUIRED = -32000;

const UNFINISHED = new Map<string, [string, FailureCode]>([
  ['max_tokens', ['The answer was cut off at the output limit.', 'provider_output_limit_exceeded']],
  ['max_turn_requests', ['The agent reached its limit of model requests before it had finished.', 'provider_error']],
  ['refusal', ['The model refused to go on.', 'provider_error']],
  ['cancelled', ['The agent broke off its turn.', 'provider_error']],
]);

const nonsense = (what: string): UserError =>
  new UserError(
    `The program does not keep to the Agent Client Protocol: ${clip(what, 300)}`,
    'malformed_provider_output',
  );

function blocksOf({ file, type, base64 }: Media, takes: Json): ContentBlock[] {
  const uri = pathToFileURL(file).href;
  if (!type.startsWith('image/'))
    return takes.is('embeddedContext')
      ? [{ type: 'resource', resource: { uri, mimeType: type, blob: base64 } }]
      : [{ type: 'resource_link', uri, name: basename(file), mimeType: type }];
  if (!takes.is('image'))
    throw new UserError(`This agent takes no images, so it cannot be shown ${file}.`, 'model_or_config_error');
  return [
    { type: 'text', text: `Attached: ${file}` },
    { type: 'image', mimeType: type, data: base64 },
  ];
}

/** One prompt, from the greeting to the reason for stopping. */
class AcpCall {
  private readonly turn: AcpTurn;
  private readonly broken = new AbortController();
  private readonly awaited = new Set<unknown>();
  private greeting = new Json(undefined);
  /** Set once the prompt is sent. Updates before that replay earlier turns. */
  private prompted: string | undefined;
  private updates = 0;
  private deadline: NodeJS.Timeout | undefined;
  private hasEnded = false;

  constructor(
    private readonly ask: Ask,
    private readonly reply: Reply,
    private readonly channel: Channel,
    private readonly attached: Media[],
  ) {
    this.turn = new AcpTurn(ask, reply, channel);
  }

  async run(): Promise<void> {
    const { ask, reply, channel } = this;
    if (ask.signal.aborted) return;
    const writable = new WritableStream<AnyMessage>({
      write: (message) => {
        if ('method' in message && 'id' in message) this.awaited.add(message.id);
        channel.send(message);
      },
    });
    const readable = new ReadableStream<AnyMessage>({ start: (queue) => this.read(queue) });
    const connection = client({ name: 'crewdeck' })
      .onRequest('session/request_permission', ({ params, signal }) => this.turn.decide(params, signal))
      .connect({ readable, writable });
    const stop = AbortSignal.any([ask.signal, this.broken.signal]);
    const close = (): void => connection.close();
    stop.addEventListener('abort', close);
    this.expectMessage();
    try {
      await this.converse(connection.agent);
    } catch (thrown) {
      const error = this.broken.signal.reason ?? thrown;
      if (error instanceof UserError) reply.error = { message: error.message, code: error.failureCode };
      else if (error instanceof RequestError) reply.error = this.explain(error);
      // Where the program has ended, its exit says why.
      else if (this.broken.signal.aborted || !(this.hasEnded || ask.signal.aborted)) throw error;
    } finally {
      if (stop.aborted && this.prompted)
        channel.send({ jsonrpc: '2.0', method: 'session/cancel', params: { sessionId: this.prompted } });
      stop.removeEventListener('abort', close);
      clearTimeout(this.deadline);
      this.broken.abort();
      close();
    }
  }

  /** Once it has the prompt it may think for long, and the call's own limits hold. */
  private expectMessage(): void {
    if (this.prompted) clearTimeout(this.deadline);
    else this.expectWithin(START_SECONDS, `it was silent for ${START_SECONDS} s before it had opened a session.`);
  }

  private expectWithin(seconds: number, otherwise: string): void {
    clearTimeout(this.deadline);
    this.deadline = setTimeout(() => this.broken.abort(nonsense(otherwise)), seconds * 1000);
  }

  /** Updates are taken here, in order, since the SDK may settle the prompt before it has passed on the last of them. */
  private async read(queue: ReadableStreamDefaultController<AnyMessage>): Promise<void> {
    let strayLines = 0;
    try {
      for await (const line of this.channel.lines) {
        if (this.broken.signal.aborted) return;
        const message = Json.parse(line);
        const [method, id] = [message.text('method'), message.at('id').value];
        if (message.text('jsonrpc') !== '2.0') {
          // A mangled message may have held a part of the answer.
          if (line.includes('"jsonrpc"') || ++strayLines > MOST_STRAY_LINES) throw nonsense(`it printed ${line}`);
          if (!this.reply.tools.size) this.expectWithin(STRAY_SECONDS, `it printed ${line}`);
          continue;
        }
        strayLines = 0;
        this.expectMessage();
        if (method === 'session/update') {
          this.updates++;
          if (message.text('params.sessionId') === this.prompted) this.turn.update(message.at('params.update'));
        } else if (method || this.awaited.delete(id)) queue.enqueue(JSON.parse(line));
        else throw nonsense(`it answered what was not asked: ${line}`);
      }
      this.hasEnded = true;
      if (!this.broken.signal.aborted) queue.close();
    } catch (error) {
      this.broken.abort(error);
    }
  }

  private explain({ code, message, data }: RequestError): Reply['error'] {
    const details = new Json(data);
    const more = typeof data === 'string' ? data : details.text('details') || details.text('message');
    const said = more && !message.includes(more) ? `${message}: ${more}` : message;
    if (code !== AUTH_REQUIRED) return { message: said, status: code >= 400 && code < 600 ? code : undefined };
    const ways = this.greeting.items('authMethods').map((way) => way.text('description') || way.text('name'));
    const advice = `Log in with the agent's own program${ways.length ? ` (${ways.join('; ')})` : ''}.`;
    return { message: `${said.replace(/\.?$/, '.')} ${advice}`, code: 'auth_or_permission' };
  }

  private async converse(agent: ClientContext): Promise<void> {
    const { ask, reply } = this;
    this.greeting = new Json(
      await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} }),
    );
    const version = this.greeting.number('protocolVersion');
    if (version !== PROTOCOL_VERSION)
      throw nonsense(`it speaks version ${version ?? 'unknown'}, and Crewdeck ${PROTOCOL_VERSION}.`);
    const can = this.greeting.at('agentCapabilities');
    const attached = this.attached.flatMap((each) => blocksOf(each, can.at('promptCapabilities')));
    const reopening = can.at('sessionCapabilities.resume').value
      ? 'session/resume'
      : can.is('loadSession')
        ? 'session/load'
        : undefined;
    const place = { cwd: ask.cwd, mcpServers: [] };
    const session = new Json(
      await (ask.session ? this.reopen(agent, reopening, ask.session.id) : agent.request('session/new', place)),
    );
    const sessionId = ask.session?.id ?? session.text('sessionId');
    if (!sessionId) throw nonsense('it gave no session id.');
    await this.configure(agent, sessionId, session);

    if (reopening) reply.sessionId = sessionId;
    this.prompted = sessionId;
    this.expectMessage();
    const prompt: ContentBlock[] = [{ type: 'text', text: notACommand(ask.prompt) }, ...attached];
    const response = new Json(await agent.request('session/prompt', { sessionId, prompt }));
    this.turn.count(response);
    const reason = response.text('stopReason');
    const unfinished = UNFINISHED.get(reason);
    if (unfinished) throw new UserError(...unfinished);
    if (reason !== 'end_turn') throw nonsense(`it stopped with ${JSON.stringify(response.value)}`);
    if (this.turn.stoppedAtDenial)
      throw new UserError('The agent stopped without an answer when a tool was denied.', 'provider_tool_error');
    reply.done = true;
  }

  private async reopen(agent: ClientContext, method: string | undefined, sessionId: string): Promise<unknown> {
    if (!method) throw new UserError('The agent cannot reopen a session.', 'session_lost');
    const session = await agent.request(method, { sessionId, cwd: this.ask.cwd, mcpServers: [] }).catch((error) => {
      // Whatever it says, a new session may work, and will fail by itself where the cause is another.
      throw error instanceof RequestError
        ? new UserError(`The agent could not reopen its session: ${error.message}`, 'session_lost')
        : error;
    });
    for (let seen = -1; method === 'session/load' && seen !== this.updates && !this.ask.signal.aborted; ) {
      seen = this.updates;
      await wait(REPLAY_QUIET_SECONDS, this.ask.signal);
    }
    return session;
  }

  /** Another model than the one that was named must not answer. An effort is only a wish. */
  private async configure(agent: ClientContext, sessionId: string, session: Json): Promise<void> {
    const { model, effort } = this.ask;
    let offered = session;
    const choose = async (category: string, wanted: string): Promise<string[] | undefined> => {
      const option = offered.items('configOptions').find((each) => each.text('category') === category);
      const choices = (option?.items('options') ?? []).flatMap((each) => [each, ...each.items('options')]);
      const value = ['value', 'name']
        .flatMap((key) => choices.filter((each) => each.text(key) === wanted))[0]
        ?.text('value');
      if (!option || !value) return choices.map((each) => each.text('value')).filter(Boolean);
      offered = new Json(
        await agent.request('session/set_config_option', { sessionId, configId: option.text('id'), value }),
      );
      return undefined;
    };
    const models = model && (await choose('model', model));
    // Agents from before the protocol had config options list their models apart.
    if (models && !models.length && session.at('models').value)
      await agent.request('session/set_model', { sessionId, modelId: model });
    else if (models)
      throw new UserError(
        `The agent has no model '${model}'. It offers ${listSome(models, 10) || 'no choice of model'}.`,
        'model_or_config_error',
      );
    if (effort && (await choose('thought_level', effort)))
      emitText(this.reply, 'notice', `The agent offers no effort '${effort}', so its own holds.`);
  }
}

export function acpDialogue(ask: Ask, reply: Reply): Dialogue {
  const attached = (ask.attachments ?? []).map(readMedia);
  return { args: [], isServer: true, hold: (channel) => new AcpCall(ask, reply, channel, attached).run() };
}
