import { Json } from '../../json';
import { ifValid } from '../../schema';
import { type Outline, outlineSchema } from '../events';
import type { Manifest } from '../manifest';

/** Crewplane's journal does not hold the graph; its manifest does. */
export function outlinesOf(manifest: Manifest): Outline[] {
  return new Json(manifest)
    .items('composed_workflow.nodes')
    .flatMap((node) => ifValid({ ...Object(node.value), dependencies: node.at('needs').value }, outlineSchema) ?? []);
}
