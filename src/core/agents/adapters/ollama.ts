import { readFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { createInterface } from 'node:readline';
import { text as readAll } from 'node:stream/consumers';
import { describeError, UserError } from '../../errors';
import { Json } from '../../json';
import type { Environment } from '../../process/find';
import type { DirectAdapter } from '../types';
import { emitText, isImage, refusal } from './shared';

const THINKING: Record<string, string> = { minimal: 'low', xhigh: 'high', max: 'high' };
const ROOM_FOR_ANSWER = 4096;
const ROOM_FOR_REASONING = 12_288;
const SMALLEST_DEFAULT = 4096;
const TOKENS_PER_IMAGE = 2048;
/** Dense code reaches three bytes a token; prose needs less room than this gives it. */
const FEWEST_BYTES_PER_TOKEN = 3;
const MOST_BYTES_PER_TOKEN = 10;

function serverOf({ OLLAMA_HOST: host }: Environment): URL {
  const hasScheme = host?.includes('://');
  const address = host && hasScheme ? host : `http://${host?.replace(/^:/, '127.0.0.1:') || '127.0.0.1'}`;
  if (!/^https?:/.test(address) || !URL.canParse(address))
    throw new UserError('OLLAMA_HOST is not an address. It should look like 127.0.0.1:11434.');
  const url = new URL(address);
  if (!hasScheme && !/:\d+(\/|$)/.test(address)) url.port = '11434';
  if (url.hostname === '0.0.0.0') url.hostname = '127.0.0.1';
  return url;
}

/** Not `fetch`, which gives up after five minutes without a response; loading a large model can take longer. */
async function send(
  environment: Environment,
  route: string,
  signal: AbortSignal,
  body?: object,
): Promise<IncomingMessage> {
  const server = serverOf(environment);
  const start = server.protocol === 'https:' ? (await import('node:https')).request : request;
  const url = new URL(`${server.pathname.replace(/\/$/, '')}/api/${route}`, server);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    start(url, { method: body ? 'POST' : 'GET', signal, headers: { 'content-type': 'application/json' } }, resolve)
      .on('error', (error) =>
        reject(
          new UserError(
            `No Ollama server answers at ${server.origin} (${describeError(error)}). Start one with: ollama serve`,
          ),
        ),
      )
      .end(body && JSON.stringify(body));
  });
  if (response.statusCode === 200) return response;
  const error = Json.parse(await readAll(response)).text('error') || response.statusMessage;
  const advice = response.statusCode === 404 ? " See 'ollama list', or get it with 'ollama pull'." : '';
  throw new UserError(`Ollama answered with status ${response.statusCode}: ${error}.${advice}`);
}

async function* eventsOf(response: IncomingMessage): AsyncGenerator<Json> {
  try {
    for await (const line of createInterface({ input: response })) yield Json.parse(line);
  } catch (error) {
    throw new UserError(`Ollama's stream disconnected before the answer was complete (${describeError(error)}).`);
  }
}

export async function listOllamaModels(environment: Environment, signal: AbortSignal): Promise<string[]> {
  const models = Json.parse(await readAll(await send(environment, 'tags', signal))).items('models');
  const chats = (model: Json): boolean =>
    !model.items('capabilities').length || model.items('capabilities').some(({ value }) => value === 'completion');
  return models.filter((model) => !model.text('remote_host') && chats(model)).map((model) => model.text('name'));
}

/** The context that the model gets when none is asked for, by its Modelfile or the server's setting. 0 if unknown. */
async function usersContext(
  environment: Environment,
  signal: AbortSignal,
  model: string,
  shown: Json,
): Promise<number> {
  const inModelfile = Number(/^num_ctx\s+(\d+)/m.exec(shown.text('parameters'))?.[1]);
  if (inModelfile) return inModelfile;
  const running = async (): Promise<number | undefined> =>
    Json.parse(await readAll(await send(environment, 'ps', signal)))
      .items('models')
      .find((each) => [model, `${model}:latest`].includes(each.text('name')))
      ?.number('context_length');
  // Only a loaded model shows the server's setting. A request without a prompt loads it.
  const loaded = async (): Promise<number | undefined> =>
    (await running()) ?? (await send(environment, 'generate', signal, { model }).then(readAll).then(running));
  return (await loaded().catch(() => undefined)) ?? (Number(environment.OLLAMA_CONTEXT_LENGTH) || 0);
}

export const ollama: DirectAdapter = {
  title: 'Ollama',
  guarded: true,
  hasTools: false,
  takesEffort: true,
  takesAttachment: isImage,
  install: 'see https://ollama.com/download',

  influences: () => ({ variables: /^OLLAMA_HOST$/ }),

  async respond({ prompt, environment, signal, effort, model: chosen, attachments = [] }, reply) {
    const model = chosen ?? (await listOllamaModels(environment, signal))[0];
    if (!model) throw new UserError('Ollama has no local model. Get one with: ollama pull <model>');
    const shown = Json.parse(await readAll(await send(environment, 'show', signal, { model })));
    const window = Number(
      shown.entries('model_info').find(([key]) => key.endsWith('.context_length'))?.[1].value ?? Infinity,
    );
    // An old server lists none.
    const capabilities = shown.texts('capabilities');
    const can = (name: string): boolean => !capabilities.length || capabilities.includes(name);
    if (attachments.length && !can('vision'))
      throw refusal(`${model} cannot see images. Leave them out, or choose a model with vision.`);
    if (effort && !can('thinking')) emitText(reply, 'notice', `${model} does not think, so the effort is ignored.`);
    const bytes = Buffer.byteLength(prompt);
    if (bytes / 4 > window)
      throw new UserError(
        `The prompt is too long for ${model}: about ${Math.ceil(bytes / 4)} tokens, and its context holds ${window}.`,
      );

    const room = capabilities.includes('thinking') ? ROOM_FOR_REASONING : ROOM_FOR_ANSWER;
    const tokens = bytes / FEWEST_BYTES_PER_TOKEN + attachments.length * TOKENS_PER_IMAGE;
    const usual = await usersContext(environment, signal, model, shown);
    const fits = usual ? tokens + ROOM_FOR_ANSWER <= usual : tokens <= SMALLEST_DEFAULT / 2;
    const larger = fits ? undefined : Math.min(window, 2 ** Math.ceil(Math.log2(tokens + room)));
    const context = larger ?? (usual || window);
    const images = attachments.map((file) => readFileSync(file, 'base64'));
    // Without `truncate` and `shift`, the server cuts a prompt that does not fit and says nothing.
    const body = {
      model,
      messages: [{ role: 'user', content: prompt, ...(images.length && { images }) }],
      think: effort && can('thinking') ? (THINKING[effort] ?? effort) : undefined,
      truncate: false,
      shift: false,
      options: { num_ctx: larger },
    };
    const response = await send(environment, 'chat', signal, body);
    for await (const event of eventsOf(response)) {
      if (event.text('error')) reply.error = { message: event.text('error') };
      emitText(reply, 'reasoning', event.text('message.thinking'));
      emitText(reply, 'text', event.text('message.content'));
      reply.answer += event.text('message.content');
      if (!event.is('done')) continue;
      const input = event.number('prompt_eval_count');
      Object.assign(reply, { done: true, usage: { input, output: event.number('eval_count') } });
      if (event.text('done_reason') === 'length')
        reply.error = { message: `The answer hit the output limit of ${model}.` };
      if (input && input >= context - 1)
        reply.error = {
          message: `The prompt is too long for ${model}: it filled the context of ${context} tokens, so Ollama cut it.`,
          code: 'initial_request_too_large',
        };
      else if (input && input < bytes / MOST_BYTES_PER_TOKEN) {
        emitText(
          reply,
          'notice',
          `Ollama read only ${input} tokens of a prompt of about ${Math.ceil(bytes / 4)}. Unless the rest was cached, it cut the context.`,
        );
      }
    }
  },
};
