// The files of unsent messages. Unlike localStorage, IndexedDB can hold them.

const DATABASE = "hatstand-drafts";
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
  const opening = indexedDB.open(DATABASE);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  const database = await resultOf(opening);
  const request = ask(database.transaction(STORE, "readwrite").objectStore(STORE));
  database.close(); // Takes effect once the transaction has ended.
  return resultOf(request);
}

/** @type {(key: string) => Promise<File[]>} */
export async function read(key) {
  /** @type {{bytes: ArrayBuffer, name: string, type: string}[]} */
  const kept = (await withStore((store) => store.get(key))) ?? [];
  return kept.map(({ bytes, name, type }) => new File([bytes], name, { type }));
}

/**
 * As bytes, since a private window of Safari refuses to store a `File`.
 * @type {(key: string, files: File[]) => Promise<void>}
 */
export async function write(key, files) {
  const kept = await Promise.all(
    files.map(async (file) => ({
      bytes: await file.arrayBuffer(),
      name: file.name,
      type: file.type,
    })),
  );
  await withStore((store) => (kept.length ? store.put(kept, key) : store.delete(key)));
}

export const clear = () => resultOf(indexedDB.deleteDatabase(DATABASE));
