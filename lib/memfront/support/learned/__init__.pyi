from .comparison import compare as compare
from .lessons import Lesson as Lesson
from .models import Dense as Dense
from .models import Slots as Slots
