"""A Prefect flow that keeps a LanceDB table of embeddings in step with a site.

Usage: python examples/vector_sync.py URL [QUESTION]

Run it every night. Only the chunks that have changed are embedded again. MODEL may name a folder
that holds the model, which otherwise comes from Hugging Face. With REFRESH=1, every page is asked
for, due or not.
"""

import os
import sys
from functools import cache
from pathlib import Path

import lancedb
import numpy as np
import onnxruntime
import pyarrow as pa
from huggingface_hub import snapshot_download
from prefect import flow, task
from tokenizers import CompiledTokenizer, Tokenizer

import nightcrawl

FILES = ["onnx/model.onnx", "tokenizer.json"]
SCHEMA = pa.schema(
    dict.fromkeys(("chunk_id", "url", "text"), pa.string())
    | {"vector": pa.list_(pa.float32(), 384)}
)


@cache
def model() -> tuple[onnxruntime.InferenceSession, CompiledTokenizer]:
    folder = os.environ.get("MODEL")
    folder = folder or snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=FILES)
    weights, vocabulary = (str(Path(folder, name)) for name in FILES)
    return onnxruntime.InferenceSession(weights), Tokenizer.from_file(vocabulary).compile()


def embed(text: str) -> np.ndarray:
    session, tokenizer = model()
    ids = np.array([[one for one in tokenizer.encode(text).ids if one]])  # 0 is padding
    given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    vector = session.run(None, given)[0][0].mean(axis=0)
    return vector / np.linalg.norm(vector)


def table() -> lancedb.table.Table:
    return lancedb.connect("vectors").create_table("chunks", schema=SCHEMA, exist_ok=True)


@task
def update_vectors() -> tuple[int, int]:
    chunks, embedded, deleted = table(), 0, 0
    used = "url", "title", "headings", "text"  # without `position`, a chunk that moves is not sent
    for row in nightcrawl.export(
        chunks=True, chunk_size=500, columns=used, cursor="vectors.cursor"
    ):
        if row["op"] == "delete":
            chunks.delete(f"chunk_id = '{row['chunk_id']}'")  # an id is 32 hex digits
            deleted += 1
            continue
        row["vector"] = embed("\n".join([*row["headings"], row["text"]]))
        upsert = chunks.merge_insert("chunk_id").when_matched_update_all()
        upsert.when_not_matched_insert_all().execute([{name: row[name] for name in SCHEMA.names}])
        embedded += 1
    chunks.optimize()
    return embedded, deleted


@flow
def sync(url: str, refresh: bool = False) -> tuple[int, int]:
    nightcrawl.crawl(url, scope="prefix", max_pages=1000, refresh=refresh)
    return update_vectors()


if __name__ == "__main__":
    counts = sync(sys.argv[1], refresh=bool(os.environ.get("REFRESH")))
    print("Embedded {} chunks, and deleted {}.".format(*counts))
    for question in sys.argv[2:]:
        for found in table().search(embed(question)).limit(3).to_list():
            print(found["url"])
