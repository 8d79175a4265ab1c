"""Deadline reminders that commit with their tasks. Run it with `uvicorn reminders:app`."""

import os
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC

from fastapi import FastAPI
from pydantic import AwareDatetime, BaseModel
from sqlalchemy import make_url, text
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

import detent

TABLE = """CREATE TABLE IF NOT EXISTS tasks (id BIGINT PRIMARY KEY, title VARCHAR(100) NOT NULL,
    deadline DATETIME NOT NULL, done BOOLEAN NOT NULL DEFAULT FALSE, reminded BOOLEAN NOT NULL DEFAULT FALSE)"""
engine = create_async_engine(make_url(os.environ["DATABASE_URL"]).set(drivername="mysql+aiomysql"), pool_pre_ping=True)
Session = async_sessionmaker(engine)


class Task(BaseModel):
    title: str
    deadline: AwareDatetime


@dataclass
class Reminder:
    task_id: int


async def remind(run: detent.Run[Reminder]) -> None:
    async with Session.begin() as session:
        await session.execute(text("UPDATE tasks SET reminded = TRUE WHERE id = :id"), {"id": run.data.task_id})


@asynccontextmanager
async def lifespan(app: FastAPI):
    async with Session.begin() as session:
        await session.execute(text(TABLE))
    async with detent.AsyncClient(os.environ["DETENT_SERVER"]) as client, client.work({"remind": remind}):
        yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


@app.put("/tasks/{task_id}")
async def put_task(task_id: int, task: Task) -> None:
    async with Session.begin() as session:
        await detent.AsyncInbox(session).schedule_job(
            job={"key": ("tasks", str(task_id)), "handler": "remind", "data": Reminder(task_id)},
            triggers=[detent.once(task.deadline)],
            replace=True,
        )
        row = {"id": task_id, "title": task.title, "deadline": task.deadline.astimezone(UTC)}
        await session.execute(text("REPLACE INTO tasks (id, title, deadline) VALUES (:id, :title, :deadline)"), row)


@app.post("/tasks/{task_id}/complete")
async def complete_task(task_id: int) -> None:
    async with Session.begin() as session:
        await detent.AsyncInbox(session).delete_job(key=("tasks", str(task_id)))
        await session.execute(text("UPDATE tasks SET done = TRUE WHERE id = :id"), {"id": task_id})
