import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import { describeCall, elapsed } from '../../core/records/describe';
import { type CallState, latestCalls, type StageState } from '../../core/records/state';
import { readableResult, readableReview } from '../../core/run/review/readable';
import { formatBytes } from '../../core/text';
import { STAGE_ICONS } from '../../protocol/icons';
import type { RecordFile } from '../../protocol/panel';
import { Badge, Button, Empty, Icon } from '../controls';
import { useExcerpt } from '../excerpt';
import { useFollowing } from '../follow';
import { now } from '../host';
import { Markdown } from '../markdown';

/** Rendering is quick up to here. A longer text is more likely data than prose. */
const MOST_RENDERED_BYTES = 1024 * 1024;

export const callFile = (path: string): RecordFile => ({ kind: 'call', path });

interface TextProps {
  file: RecordFile;
  live?: boolean;
  plain?: boolean;
  revision?: unknown;
  empty: string;
  /** Makes the whole file easier to read. */
  shown?(text: string): string;
}

/** The start of a file, or its end while it grows, with the way to the rest. */
export function FileText({ file, live = false, plain, revision, empty, shown }: TextProps): JSX.Element | null {
  const excerpt = useExcerpt(file, live ? 'end' : 0, live, revision);
  // What was watched as it came keeps its place when it ends.
  const wasLive = useRef(false);
  wasLive.current ||= live;
  const following = useFollowing<HTMLDivElement>(wasLive.current, excerpt);
  const isCut = excerpt !== undefined && excerpt.end - excerpt.start < excerpt.size;
  const text = useMemo(() => (shown && excerpt && !isCut ? shown(excerpt.text) : excerpt?.text), [excerpt, shown]);
  if (!excerpt) return null;
  if (!text?.trim()) return <Empty>{empty}</Empty>;
  return (
    <div class={wasLive.current ? 'live' : undefined} {...following}>
      {isCut && (
        <p class="cut">
          Showing the {excerpt.start ? 'last' : 'first'} {formatBytes(excerpt.end - excerpt.start)} of{' '}
          {formatBytes(excerpt.size)}. <Button label="Open All" does={{ do: 'open', file }} />
        </p>
      )}
      {plain || excerpt.size > MOST_RENDERED_BYTES ? <pre class="plain">{text}</pre> : <Markdown text={text} />}
    </div>
  );
}

function Answer({ call }: { call: CallState }): JSX.Element {
  const live = call.status === 'running';
  return (
    <FileText
      file={callFile(call.files.output)}
      live={live}
      plain={call.role === 'command'}
      revision={call.verdict}
      shown={call.verdict && readableReview}
      empty={live ? 'Waiting for output…' : 'It printed nothing.'}
    />
  );
}

function CallTitle({ call }: { call: CallState }): JSX.Element {
  const { verdict } = call;
  return (
    <>
      <Icon
        {...(verdict && !verdict.approved
          ? { id: 'request-changes', colour: 'editorWarning.foreground' }
          : STAGE_ICONS[call.status])}
      />
      <strong>{describeCall(call)}</strong>
      <span class="muted">
        {[
          call.role === 'reviewer' && 'reviewer',
          call.model,
          call.replayed ? 'kept from before' : elapsed(call, now.value),
          call.status === 'failed' && 'failed',
        ]
          .filter(Boolean)
          .join(' · ')}
      </span>
      {verdict && (
        <Badge>
          {verdict.approved
            ? verdict.word === 'NITS_ONLY'
              ? 'approved, with nitpicks'
              : 'approved'
            : verdict.word
              ? 'changes requested'
              : 'no clear verdict'}
        </Badge>
      )}
    </>
  );
}

function Rounds({ calls }: { calls: CallState[] }): JSX.Element {
  const titleOf = ({ audit, round }: CallState): string =>
    `${audit ? `Audit ${audit}, ` : ''}${round ? `${audit ? 'round' : 'Round'} ${round}` : 'Opening review'}`;
  const titles = [...new Set(calls.map(titleOf))];
  const lastCandidate = calls.findLast(({ role }) => role === 'executor');
  return (
    <>
      {titles.toReversed().map((title) => (
        <section key={title} class="round" aria-label={title}>
          <h3>{title}</h3>
          {calls
            .filter((call) => titleOf(call) === title)
            .sort((a, b) => Number(b.role === 'reviewer') - Number(a.role === 'reviewer'))
            .map((call) => {
              const previous =
                call.role === 'executor' &&
                calls.slice(0, calls.indexOf(call)).findLast(({ task }) => task === call.task);
              const open =
                call.status === 'running' ||
                call.verdict?.approved === false ||
                (call.role === 'executor' && titleOf(call) === (lastCandidate && titleOf(lastCandidate)));
              return (
                <details key={call.task} open={open}>
                  <summary>
                    <CallTitle call={call} />
                  </summary>
                  <Answer call={call} />
                  {previous && (
                    <Button
                      label="Compare with the Previous Candidate"
                      does={{
                        do: 'compareFiles',
                        before: callFile(previous.files.output),
                        after: callFile(call.files.output),
                        title: `${titleOf(previous)} ↔ ${title}`,
                      }}
                    />
                  )}
                </details>
              );
            })}
        </section>
      ))}
    </>
  );
}

const NOTHING_YET: Partial<Record<StageState['status'], string>> = {
  pending: 'This stage has not started.',
  running: 'Starting…',
  skipped: 'This stage was skipped, so its output is empty.',
  blocked: 'This stage could not start.',
};

/** One answer as it is, parallel answers side by side, and a review loop as its rounds, newest first. */
export function Output({ stage }: { stage: StageState }): JSX.Element {
  const calls = stage.status === 'pending' || stage.result?.edited_by_user ? [] : latestCalls(stage);
  const [first, second] = calls;
  if (stage.gate && stage.outdated && stage.status === 'waiting') return <Empty>It will ask again.</Empty>;
  if (stage.gate && stage.status !== 'succeeded')
    return <FileText file={callFile(stage.gate.textFile)} revision={stage.gate} empty="This gate has no text." />;
  if (!first) {
    if (stage.status !== 'succeeded') return <Empty>{NOTHING_YET[stage.status] ?? 'This stage has no output.'}</Empty>;
    return (
      <FileText
        file={{ kind: 'output', stage: stage.id }}
        plain={stage.mode === 'command' || stage.mode === 'foreach'}
        revision={stage.result}
        shown={stage.agents.length ? readableResult : undefined}
        empty={stage.mode === 'gate' ? 'Approved, with no note.' : 'The output is empty.'}
      />
    );
  }
  if (stage.mode === 'sequential' && (second || stage.agents.length > 1)) return <Rounds calls={calls} />;
  if (!second) return <Answer key={first.files.output} call={first} />;
  return (
    <div class="side-by-side">
      {calls.map((call) => (
        <article key={call.task}>
          <header>
            <CallTitle call={call} />
          </header>
          <Answer call={call} />
        </article>
      ))}
    </div>
  );
}
