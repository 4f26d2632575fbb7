import { type JSX, render } from 'preact';
import { plural } from '../core/text';
import { Callout, Empty } from './controls';
import { Graph } from './graph/graph';
import { act, choose, chosen, host, preview, run } from './host';
import { Run } from './run';

function Page(): JSX.Element | null {
  if (run.value) return <Run run={run.value} />;
  if (!preview.value) return null;
  const { file, stages, errors, isStale } = preview.value;
  const reveal = (stage: string): void => {
    choose(stage);
    act({ do: 'reveal', stage });
  };
  return (
    <main class="preview">
      {errors > 0 && (
        <Callout level="warning">
          This workflow has {plural(errors, 'error')}, so{' '}
          {isStale ? 'this is the last graph that could be read' : 'the graph may be incomplete'}.
        </Callout>
      )}
      {stages.length ? (
        <Graph key={file} nodes={stages} current={chosen.value} onPick={reveal} />
      ) : (
        <Empty>Add a stage under “nodes” to see it here.</Empty>
      )}
    </main>
  );
}

render(<Page />, document.body);
void host.ready();
