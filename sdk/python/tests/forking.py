"""A program that forks, as servers and multiprocessing do. test_worker.py runs it."""

import multiprocessing
import os
import sys

import pytest
from support import due, outcomes

import detent

address, namespace, story = sys.argv[1:]
client = detent.Client(address, namespace=namespace)


def schedule_and_handle(name, handler=lambda run: None):
    with client, client.work({name: handler}):
        client.schedule_job(**due(name, handler=name))
        assert outcomes(client, name) == ["succeeded"]


def in_a_child(function, *args):
    if (child := os.fork()) == 0:
        function(*args)
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0


def find_the_client_refused(inherited):
    inherited.stop()
    with pytest.raises(RuntimeError, match="start workers after the fork"):
        client.list_nodes()


def compute_in_a_pool(run):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]


if story == "working":
    worker = client.work({"other": print})
    worker.ready()
    in_a_child(find_the_client_refused, worker)
else:
    if story == "used":
        client.list_nodes()
    for name in ("first", "second"):
        in_a_child(schedule_and_handle, name)
schedule_and_handle("in-the-parent", compute_in_a_pool)
