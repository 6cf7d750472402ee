"""A FastAPI shop on SQLAlchemy, with a crash, a slow page and an N+1 query.

It holds no code of OpenTelemetry or of logsluice. Run it with `opentelemetry-instrument`, and give
it its own port (0 picks a free one) and that of `stock.py`.
"""

import logging
import socket
import sys
import urllib.request

import uvicorn
from fastapi import FastAPI, HTTPException
from sqlalchemy import ForeignKey, StaticPool, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

log = logging.getLogger("store")
app = FastAPI()
engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False})


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Item(Base):
    __tablename__ = "items"
    order_id: Mapped[int] = mapped_column(ForeignKey("orders.id"))


class Order(Base):
    __tablename__ = "orders"
    items: Mapped[list[Item]] = relationship()


@app.get("/orders")
def list_orders():
    log.info("Listing orders")
    with Session(engine) as session:
        return [len(order.items) for order in session.scalars(select(Order)).all()]


@app.get("/orders/{number}")
def show_order(number: int):
    with Session(engine) as session:
        return session.get(Order, number).id


@app.get("/checkout")
def checkout():
    log.info("Reserving stock")
    with urllib.request.urlopen(f"http://127.0.0.1:{sys.argv[2]}/stock/7") as reply:
        return reply.read().decode()


@app.get("/payments")
def payments():
    raise HTTPException(503, "Down for maintenance")


if __name__ == "__main__":
    log.setLevel(logging.INFO)
    Base.metadata.create_all(engine)
    with Session(engine) as session, session.begin():
        session.add_all(Order(items=[Item()]) for _ in range(5))
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    print("Listening on port", listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, access_log=False)).run([listener])
