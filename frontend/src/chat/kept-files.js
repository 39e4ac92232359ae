// The files of unsent messages. Unlike localStorage, IndexedDB can hold them.

const STORE = "files";

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @param {(store: IDBObjectStore) => IDBRequest} ask */
async function withStore(ask) {
  const opening = indexedDB.open("hatstand-drafts");
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  const database = await resultOf(opening);
  const request = ask(database.transaction(STORE, "readwrite").objectStore(STORE));
  database.close(); // Takes effect once the transaction has ended.
  return resultOf(request);
}

/** @type {(key: string) => Promise<File[]>} */
export async function read(key) {
  /** @type {File[]} */
  const files = (await withStore((store) => store.get(key))) ?? [];
  // Copies, since Safari cannot read a stored file once its record has been written again.
  return Promise.all(
    files.map(async (file) => new File([await file.arrayBuffer()], file.name, file)),
  );
}

/** @type {(key: string, files: File[]) => Promise<unknown>} */
export const write = (key, files) =>
  withStore((store) => (files.length ? store.put(files, key) : store.delete(key)));
