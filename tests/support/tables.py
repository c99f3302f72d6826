from yourcall.model.rows import Row


def everything(server):
    """Every row of every table, as one text."""
    tables = ["events", *(each.table for each in Row.__subclasses__())]

    def dump(reader):
        return repr([reader.rows(f"SELECT * FROM {table}") for table in tables])

    return server.run(server.ledger.store.read(dump))
