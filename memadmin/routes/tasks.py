from django.urls import path

from memadmin.web.staff import tasks

urlpatterns = [
    path("owners/<uuid:owner_id>/task/", tasks.task, name="task"),
    path("memories/<uuid:memory_id>/promote/", tasks.promote, name="note_promote"),
]
