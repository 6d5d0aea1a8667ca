import { type IStateDB, StateDB } from '@jupyterlab/statedb';

/**
 * A state database in the browser's storage. Notebook 7 has no workspaces, so
 * its own database forgets everything on a reload.
 */
export function browserState(baseUrl: string): IStateDB {
  const key = (id: string) => `${id}@${baseUrl}`;
  // Storage throws where the browser forbids it, which callers see as a rejection.
  const attempt = <T>(action: () => T) => Promise.resolve().then(action);
  return new StateDB({
    connector: {
      fetch: id => attempt(() => localStorage.getItem(key(id)) ?? undefined),
      save: (id, value) => attempt(() => localStorage.setItem(key(id), value)),
      remove: id => attempt(() => localStorage.removeItem(key(id))),
      list: () => Promise.reject(new Error('This database cannot be listed.'))
    }
  });
}
