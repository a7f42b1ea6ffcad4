from sqlalchemy import func, select

from app.models import Tag, expense_tags
from app.repositories.base import Repository


class TagRepository(Repository):
    def ensure(self, owner_id: int, names: list[str]) -> list[Tag]:
        """The owner's tags of these names, created where missing. Names are kept in lower case."""
        tags = []
        for name in sorted({name.lower() for name in names}):
            tag = self.session.scalar(select(Tag).where(Tag.owner_id == owner_id, Tag.name == name))
            if tag is None:
                tag = Tag(owner_id=owner_id, name=name)
                self.add(tag)
            tags.append(tag)
        return tags

    def usage(self, owner_id: int) -> list[tuple[str, int]]:
        """Each of the owner's tags with its number of expenses, which may be zero."""
        query = (
            select(Tag.name, func.count(expense_tags.c.expense_id))
            .outerjoin(expense_tags, expense_tags.c.tag_id == Tag.id)
            .where(Tag.owner_id == owner_id)
            .group_by(Tag.id)
            .order_by(Tag.name)
        )
        return [(name, count) for name, count in self.session.execute(query)]
