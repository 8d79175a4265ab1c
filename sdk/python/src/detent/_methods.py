# Generated from proto/detent/v1 by sdk/python/generate. Do not edit.
"""A typed method for each call. Each only names its call, and the class that inherits it does the work."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, Unpack, cast

from detent import answers, requests
from detent._values import Duration


class Calls(ABC):
    @abstractmethod
    def _call(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> Any: ...

    @abstractmethod
    def _list(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> Iterator[Any]: ...

    def schedule_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ScheduleJobRequest]
    ) -> answers.ScheduleJobResponse:
        """Stores a job with its triggers. Submitting the same definition again changes nothing, even after it has
        run."""
        return cast(answers.ScheduleJobResponse, self._call("ScheduleJob", request, timeout))

    def schedule_jobs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ScheduleJobsRequest]
    ) -> answers.ScheduleJobsResponse:
        """Stores up to 1,000 jobs in one transaction."""
        return cast(answers.ScheduleJobsResponse, self._call("ScheduleJobs", request, timeout))

    def add_trigger(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.AddTriggerRequest]
    ) -> answers.AddTriggerResponse:
        """Gives a job one more trigger."""
        return cast(answers.AddTriggerResponse, self._call("AddTrigger", request, timeout))

    def reschedule_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.RescheduleJobRequest]
    ) -> answers.RescheduleJobResponse:
        """Replaces one trigger, and cancels its waiting runs."""
        return cast(answers.RescheduleJobResponse, self._call("RescheduleJob", request, timeout))

    def unschedule_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.UnscheduleJobRequest]
    ) -> answers.UnscheduleJobResponse:
        """Removes one trigger, and cancels its runs. A job that is not durable ends with its last trigger."""
        return cast(answers.UnscheduleJobResponse, self._call("UnscheduleJob", request, timeout))

    def delete_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteJobRequest]
    ) -> answers.DeleteJobResponse:
        """Removes a job and its triggers, and cancels its runs. Its history stays."""
        return cast(answers.DeleteJobResponse, self._call("DeleteJob", request, timeout))

    def run_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.RunJobRequest]
    ) -> answers.RunJobResponse:
        """Runs a job now, apart from its schedule. If the job does not overlap, the run waits its turn."""
        return cast(answers.RunJobResponse, self._call("RunJob", request, timeout))

    def backfill_trigger(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.BackfillTriggerRequest]
    ) -> answers.BackfillTriggerResponse:
        """Runs a trigger's occurrences in a past range, up to 1,000. If the job does not overlap, they take turns."""
        return cast(answers.BackfillTriggerResponse, self._call("BackfillTrigger", request, timeout))

    def reset_trigger(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ResetTriggerRequest]
    ) -> answers.ResetTriggerResponse:
        """Returns a trigger from TRIGGER_STATE_ERROR, once its cause has been mended."""
        return cast(answers.ResetTriggerResponse, self._call("ResetTrigger", request, timeout))

    def get_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetJobRequest]
    ) -> answers.GetJobResponse:
        """Reads a job. One that has been deleted, or has ended with its last run, is NOT_FOUND: see ListRuns and
        Explain."""
        return cast(answers.GetJobResponse, self._call("GetJob", request, timeout))

    def list_jobs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListJobsRequest]
    ) -> Iterator[answers.GetJobResponse]:
        """Lists jobs with their triggers."""
        return self._list("ListJobs", request, timeout)

    def list_triggers(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListTriggersRequest]
    ) -> Iterator[answers.Trigger]:
        """Lists triggers by next fire time."""
        return self._list("ListTriggers", request, timeout)

    def preview_schedule(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.PreviewScheduleRequest]
    ) -> answers.PreviewScheduleResponse:
        """Gives a trigger's fire times, and says its schedule in words, without storing it."""
        return cast(answers.PreviewScheduleResponse, self._call("PreviewSchedule", request, timeout))

    def pause(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.PauseRequest]
    ) -> answers.PauseResponse:
        """Holds a trigger, a job, a group, a tenant, a handler or the namespace, with their waiting runs and
        retries."""
        return cast(answers.PauseResponse, self._call("Pause", request, timeout))

    def resume(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ResumeRequest]
    ) -> answers.ResumeResponse:
        """Lifts a pause. A repeating trigger goes on at its next slot; a one-shot trigger that came due fires."""
        return cast(answers.ResumeResponse, self._call("Resume", request, timeout))

    def delete_group(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteGroupRequest]
    ) -> answers.DeleteGroupResponse:
        """Deletes every job in a group. A large group takes several transactions."""
        return cast(answers.DeleteGroupResponse, self._call("DeleteGroup", request, timeout))

    def replace_group(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ReplaceGroupRequest]
    ) -> answers.ReplaceGroupResponse:
        """Makes a group hold exactly the given jobs, atomically."""
        return cast(answers.ReplaceGroupResponse, self._call("ReplaceGroup", request, timeout))

    def list_groups(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListGroupsRequest]
    ) -> Iterator[answers.ListGroupsResponseGroup]:
        """Lists groups."""
        return self._list("ListGroups", request, timeout)

    def delete_tenant(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteTenantRequest]
    ) -> answers.DeleteTenantResponse:
        """Deletes every job of a tenant. A large tenant takes several transactions."""
        return cast(answers.DeleteTenantResponse, self._call("DeleteTenant", request, timeout))

    def list_tenants(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListTenantsRequest]
    ) -> Iterator[answers.ListTenantsResponseTenant]:
        """Lists tenants."""
        return self._list("ListTenants", request, timeout)

    def put_calendar(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.PutCalendarRequest]
    ) -> answers.PutCalendarResponse:
        """Creates or replaces a calendar, and moves the triggers that use it."""
        return cast(answers.PutCalendarResponse, self._call("PutCalendar", request, timeout))

    def get_calendar(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetCalendarRequest]
    ) -> answers.GetCalendarResponse:
        """Reads a calendar."""
        return cast(answers.GetCalendarResponse, self._call("GetCalendar", request, timeout))

    def list_calendars(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListCalendarsRequest]
    ) -> Iterator[answers.Calendar]:
        """Lists calendars."""
        return self._list("ListCalendars", request, timeout)

    def delete_calendar(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteCalendarRequest]
    ) -> answers.DeleteCalendarResponse:
        """Removes a calendar. FAILED_PRECONDITION while a trigger or another calendar uses it."""
        return cast(answers.DeleteCalendarResponse, self._call("DeleteCalendar", request, timeout))

    def set_handler_limits(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.SetHandlerLimitsRequest]
    ) -> answers.SetHandlerLimitsResponse:
        """Limits a handler's concurrency and rate, as a whole and for each tenant."""
        return cast(answers.SetHandlerLimitsResponse, self._call("SetHandlerLimits", request, timeout))

    def list_handlers(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListHandlersRequest]
    ) -> Iterator[answers.ListHandlersResponseHandler]:
        """Lists handlers with their limits, watchers and backlog."""
        return self._list("ListHandlers", request, timeout)

    def get_run(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetRunRequest]
    ) -> answers.GetRunResponse:
        """Reads a run with its attempts."""
        return cast(answers.GetRunResponse, self._call("GetRun", request, timeout))

    def list_runs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListRunsRequest]
    ) -> Iterator[answers.Run]:
        """Lists live runs and history."""
        return self._list("ListRuns", request, timeout)

    def cancel_run(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.CancelRunRequest]
    ) -> answers.CancelRunResponse:
        """Cancels a run. It is never delivered again, and if it is executing its worker is asked to stop."""
        return cast(answers.CancelRunResponse, self._call("CancelRun", request, timeout))

    def retry_runs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.RetryRunsRequest]
    ) -> answers.RetryRunsResponse:
        """Puts runs that ended badly back in the queue."""
        return cast(answers.RetryRunsResponse, self._call("RetryRuns", request, timeout))

    def list_incidents(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListIncidentsRequest]
    ) -> Iterator[answers.Incident]:
        """Lists the jobs that need a person."""
        return self._list("ListIncidents", request, timeout)

    def close_incident(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.CloseIncidentRequest]
    ) -> answers.CloseIncidentResponse:
        """Closes an incident by hand. Only new trouble opens another."""
        return cast(answers.CloseIncidentResponse, self._call("CloseIncident", request, timeout))

    def set_notifications(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.SetNotificationsRequest]
    ) -> answers.SetNotificationsResponse:
        """Names the handler that gets a run whenever an incident opens or closes."""
        return cast(answers.SetNotificationsResponse, self._call("SetNotifications", request, timeout))

    def get_notifications(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetNotificationsRequest]
    ) -> answers.GetNotificationsResponse:
        """Reads that handler."""
        return cast(answers.GetNotificationsResponse, self._call("GetNotifications", request, timeout))

    def explain(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ExplainRequest]
    ) -> answers.ExplainResponse:
        """Says why a job did or did not run."""
        return cast(answers.ExplainResponse, self._call("Explain", request, timeout))

    def diagnose(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DiagnoseRequest]
    ) -> answers.DiagnoseResponse:
        """Checks nodes, clocks, locks, stuck rows, backlog, the inbox, old snapshots, the database's durability and
        incidents."""
        return cast(answers.DiagnoseResponse, self._call("Diagnose", request, timeout))

    def get_stats(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetStatsRequest]
    ) -> answers.GetStatsResponse:
        """Counts recent and coming fires."""
        return cast(answers.GetStatsResponse, self._call("GetStats", request, timeout))

    def list_watchers(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListWatchersRequest]
    ) -> Iterator[answers.ListWatchersResponseWatcher]:
        """Lists the open WatchTriggers streams."""
        return self._list("ListWatchers", request, timeout)

    def list_nodes(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListNodesRequest]
    ) -> answers.ListNodesResponse:
        """Lists server processes."""
        return cast(answers.ListNodesResponse, self._call("ListNodes", request, timeout))

    def list_namespaces(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListNamespacesRequest]
    ) -> Iterator[answers.ListNamespacesResponseNamespace]:
        """Lists namespaces."""
        return self._list("ListNamespaces", request, timeout)


class Commands(ABC):
    @abstractmethod
    def _insert(self, method: str, request: Mapping[str, object]) -> int: ...

    def schedule_job(self, **request: Unpack[requests.ScheduleJobRequest]) -> int:
        """Stores a job with its triggers. Submitting the same definition again changes nothing, even after it has
        run."""
        return self._insert("ScheduleJob", request)

    def add_trigger(self, **request: Unpack[requests.AddTriggerRequest]) -> int:
        """Gives a job one more trigger."""
        return self._insert("AddTrigger", request)

    def reschedule_job(self, **request: Unpack[requests.RescheduleJobRequest]) -> int:
        """Replaces one trigger, and cancels its waiting runs."""
        return self._insert("RescheduleJob", request)

    def unschedule_job(self, **request: Unpack[requests.UnscheduleJobRequest]) -> int:
        """Removes one trigger, and cancels its runs. A job that is not durable ends with its last trigger."""
        return self._insert("UnscheduleJob", request)

    def delete_job(self, **request: Unpack[requests.DeleteJobRequest]) -> int:
        """Removes a job and its triggers, and cancels its runs. Its history stays."""
        return self._insert("DeleteJob", request)

    def run_job(self, **request: Unpack[requests.RunJobRequest]) -> int:
        """Runs a job now, apart from its schedule. If the job does not overlap, the run waits its turn."""
        return self._insert("RunJob", request)

    def pause(self, **request: Unpack[requests.PauseRequest]) -> int:
        """Holds a trigger, a job, a group, a tenant, a handler or the namespace, with their waiting runs and
        retries."""
        return self._insert("Pause", request)

    def resume(self, **request: Unpack[requests.ResumeRequest]) -> int:
        """Lifts a pause. A repeating trigger goes on at its next slot; a one-shot trigger that came due fires."""
        return self._insert("Resume", request)

    def delete_group(self, **request: Unpack[requests.DeleteGroupRequest]) -> int:
        """Deletes every job in a group. A large group takes several transactions."""
        return self._insert("DeleteGroup", request)

    def replace_group(self, **request: Unpack[requests.ReplaceGroupRequest]) -> int:
        """Makes a group hold exactly the given jobs, atomically."""
        return self._insert("ReplaceGroup", request)

    def delete_tenant(self, **request: Unpack[requests.DeleteTenantRequest]) -> int:
        """Deletes every job of a tenant. A large tenant takes several transactions."""
        return self._insert("DeleteTenant", request)


class AsyncCalls(ABC):
    @abstractmethod
    async def _call(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> Any: ...

    @abstractmethod
    def _list(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> AsyncIterator[Any]: ...

    async def schedule_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ScheduleJobRequest]
    ) -> answers.ScheduleJobResponse:
        """Stores a job with its triggers. Submitting the same definition again changes nothing, even after it has
        run."""
        return cast(answers.ScheduleJobResponse, await self._call("ScheduleJob", request, timeout))

    async def schedule_jobs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ScheduleJobsRequest]
    ) -> answers.ScheduleJobsResponse:
        """Stores up to 1,000 jobs in one transaction."""
        return cast(answers.ScheduleJobsResponse, await self._call("ScheduleJobs", request, timeout))

    async def add_trigger(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.AddTriggerRequest]
    ) -> answers.AddTriggerResponse:
        """Gives a job one more trigger."""
        return cast(answers.AddTriggerResponse, await self._call("AddTrigger", request, timeout))

    async def reschedule_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.RescheduleJobRequest]
    ) -> answers.RescheduleJobResponse:
        """Replaces one trigger, and cancels its waiting runs."""
        return cast(answers.RescheduleJobResponse, await self._call("RescheduleJob", request, timeout))

    async def unschedule_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.UnscheduleJobRequest]
    ) -> answers.UnscheduleJobResponse:
        """Removes one trigger, and cancels its runs. A job that is not durable ends with its last trigger."""
        return cast(answers.UnscheduleJobResponse, await self._call("UnscheduleJob", request, timeout))

    async def delete_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteJobRequest]
    ) -> answers.DeleteJobResponse:
        """Removes a job and its triggers, and cancels its runs. Its history stays."""
        return cast(answers.DeleteJobResponse, await self._call("DeleteJob", request, timeout))

    async def run_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.RunJobRequest]
    ) -> answers.RunJobResponse:
        """Runs a job now, apart from its schedule. If the job does not overlap, the run waits its turn."""
        return cast(answers.RunJobResponse, await self._call("RunJob", request, timeout))

    async def backfill_trigger(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.BackfillTriggerRequest]
    ) -> answers.BackfillTriggerResponse:
        """Runs a trigger's occurrences in a past range, up to 1,000. If the job does not overlap, they take turns."""
        return cast(answers.BackfillTriggerResponse, await self._call("BackfillTrigger", request, timeout))

    async def reset_trigger(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ResetTriggerRequest]
    ) -> answers.ResetTriggerResponse:
        """Returns a trigger from TRIGGER_STATE_ERROR, once its cause has been mended."""
        return cast(answers.ResetTriggerResponse, await self._call("ResetTrigger", request, timeout))

    async def get_job(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetJobRequest]
    ) -> answers.GetJobResponse:
        """Reads a job. One that has been deleted, or has ended with its last run, is NOT_FOUND: see ListRuns and
        Explain."""
        return cast(answers.GetJobResponse, await self._call("GetJob", request, timeout))

    def list_jobs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListJobsRequest]
    ) -> AsyncIterator[answers.GetJobResponse]:
        """Lists jobs with their triggers."""
        return self._list("ListJobs", request, timeout)

    def list_triggers(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListTriggersRequest]
    ) -> AsyncIterator[answers.Trigger]:
        """Lists triggers by next fire time."""
        return self._list("ListTriggers", request, timeout)

    async def preview_schedule(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.PreviewScheduleRequest]
    ) -> answers.PreviewScheduleResponse:
        """Gives a trigger's fire times, and says its schedule in words, without storing it."""
        return cast(answers.PreviewScheduleResponse, await self._call("PreviewSchedule", request, timeout))

    async def pause(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.PauseRequest]
    ) -> answers.PauseResponse:
        """Holds a trigger, a job, a group, a tenant, a handler or the namespace, with their waiting runs and
        retries."""
        return cast(answers.PauseResponse, await self._call("Pause", request, timeout))

    async def resume(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ResumeRequest]
    ) -> answers.ResumeResponse:
        """Lifts a pause. A repeating trigger goes on at its next slot; a one-shot trigger that came due fires."""
        return cast(answers.ResumeResponse, await self._call("Resume", request, timeout))

    async def delete_group(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteGroupRequest]
    ) -> answers.DeleteGroupResponse:
        """Deletes every job in a group. A large group takes several transactions."""
        return cast(answers.DeleteGroupResponse, await self._call("DeleteGroup", request, timeout))

    async def replace_group(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ReplaceGroupRequest]
    ) -> answers.ReplaceGroupResponse:
        """Makes a group hold exactly the given jobs, atomically."""
        return cast(answers.ReplaceGroupResponse, await self._call("ReplaceGroup", request, timeout))

    def list_groups(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListGroupsRequest]
    ) -> AsyncIterator[answers.ListGroupsResponseGroup]:
        """Lists groups."""
        return self._list("ListGroups", request, timeout)

    async def delete_tenant(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteTenantRequest]
    ) -> answers.DeleteTenantResponse:
        """Deletes every job of a tenant. A large tenant takes several transactions."""
        return cast(answers.DeleteTenantResponse, await self._call("DeleteTenant", request, timeout))

    def list_tenants(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListTenantsRequest]
    ) -> AsyncIterator[answers.ListTenantsResponseTenant]:
        """Lists tenants."""
        return self._list("ListTenants", request, timeout)

    async def put_calendar(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.PutCalendarRequest]
    ) -> answers.PutCalendarResponse:
        """Creates or replaces a calendar, and moves the triggers that use it."""
        return cast(answers.PutCalendarResponse, await self._call("PutCalendar", request, timeout))

    async def get_calendar(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetCalendarRequest]
    ) -> answers.GetCalendarResponse:
        """Reads a calendar."""
        return cast(answers.GetCalendarResponse, await self._call("GetCalendar", request, timeout))

    def list_calendars(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListCalendarsRequest]
    ) -> AsyncIterator[answers.Calendar]:
        """Lists calendars."""
        return self._list("ListCalendars", request, timeout)

    async def delete_calendar(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DeleteCalendarRequest]
    ) -> answers.DeleteCalendarResponse:
        """Removes a calendar. FAILED_PRECONDITION while a trigger or another calendar uses it."""
        return cast(answers.DeleteCalendarResponse, await self._call("DeleteCalendar", request, timeout))

    async def set_handler_limits(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.SetHandlerLimitsRequest]
    ) -> answers.SetHandlerLimitsResponse:
        """Limits a handler's concurrency and rate, as a whole and for each tenant."""
        return cast(answers.SetHandlerLimitsResponse, await self._call("SetHandlerLimits", request, timeout))

    def list_handlers(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListHandlersRequest]
    ) -> AsyncIterator[answers.ListHandlersResponseHandler]:
        """Lists handlers with their limits, watchers and backlog."""
        return self._list("ListHandlers", request, timeout)

    async def get_run(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetRunRequest]
    ) -> answers.GetRunResponse:
        """Reads a run with its attempts."""
        return cast(answers.GetRunResponse, await self._call("GetRun", request, timeout))

    def list_runs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListRunsRequest]
    ) -> AsyncIterator[answers.Run]:
        """Lists live runs and history."""
        return self._list("ListRuns", request, timeout)

    async def cancel_run(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.CancelRunRequest]
    ) -> answers.CancelRunResponse:
        """Cancels a run. It is never delivered again, and if it is executing its worker is asked to stop."""
        return cast(answers.CancelRunResponse, await self._call("CancelRun", request, timeout))

    async def retry_runs(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.RetryRunsRequest]
    ) -> answers.RetryRunsResponse:
        """Puts runs that ended badly back in the queue."""
        return cast(answers.RetryRunsResponse, await self._call("RetryRuns", request, timeout))

    def list_incidents(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListIncidentsRequest]
    ) -> AsyncIterator[answers.Incident]:
        """Lists the jobs that need a person."""
        return self._list("ListIncidents", request, timeout)

    async def close_incident(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.CloseIncidentRequest]
    ) -> answers.CloseIncidentResponse:
        """Closes an incident by hand. Only new trouble opens another."""
        return cast(answers.CloseIncidentResponse, await self._call("CloseIncident", request, timeout))

    async def set_notifications(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.SetNotificationsRequest]
    ) -> answers.SetNotificationsResponse:
        """Names the handler that gets a run whenever an incident opens or closes."""
        return cast(answers.SetNotificationsResponse, await self._call("SetNotifications", request, timeout))

    async def get_notifications(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetNotificationsRequest]
    ) -> answers.GetNotificationsResponse:
        """Reads that handler."""
        return cast(answers.GetNotificationsResponse, await self._call("GetNotifications", request, timeout))

    async def explain(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ExplainRequest]
    ) -> answers.ExplainResponse:
        """Says why a job did or did not run."""
        return cast(answers.ExplainResponse, await self._call("Explain", request, timeout))

    async def diagnose(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.DiagnoseRequest]
    ) -> answers.DiagnoseResponse:
        """Checks nodes, clocks, locks, stuck rows, backlog, the inbox, old snapshots, the database's durability and
        incidents."""
        return cast(answers.DiagnoseResponse, await self._call("Diagnose", request, timeout))

    async def get_stats(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.GetStatsRequest]
    ) -> answers.GetStatsResponse:
        """Counts recent and coming fires."""
        return cast(answers.GetStatsResponse, await self._call("GetStats", request, timeout))

    def list_watchers(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListWatchersRequest]
    ) -> AsyncIterator[answers.ListWatchersResponseWatcher]:
        """Lists the open WatchTriggers streams."""
        return self._list("ListWatchers", request, timeout)

    async def list_nodes(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListNodesRequest]
    ) -> answers.ListNodesResponse:
        """Lists server processes."""
        return cast(answers.ListNodesResponse, await self._call("ListNodes", request, timeout))

    def list_namespaces(
        self, *, timeout: Duration | None = None, **request: Unpack[requests.ListNamespacesRequest]
    ) -> AsyncIterator[answers.ListNamespacesResponseNamespace]:
        """Lists namespaces."""
        return self._list("ListNamespaces", request, timeout)


class AsyncCommands(ABC):
    @abstractmethod
    async def _insert(self, method: str, request: Mapping[str, object]) -> int: ...

    async def schedule_job(self, **request: Unpack[requests.ScheduleJobRequest]) -> int:
        """Stores a job with its triggers. Submitting the same definition again changes nothing, even after it has
        run."""
        return await self._insert("ScheduleJob", request)

    async def add_trigger(self, **request: Unpack[requests.AddTriggerRequest]) -> int:
        """Gives a job one more trigger."""
        return await self._insert("AddTrigger", request)

    async def reschedule_job(self, **request: Unpack[requests.RescheduleJobRequest]) -> int:
        """Replaces one trigger, and cancels its waiting runs."""
        return await self._insert("RescheduleJob", request)

    async def unschedule_job(self, **request: Unpack[requests.UnscheduleJobRequest]) -> int:
        """Removes one trigger, and cancels its runs. A job that is not durable ends with its last trigger."""
        return await self._insert("UnscheduleJob", request)

    async def delete_job(self, **request: Unpack[requests.DeleteJobRequest]) -> int:
        """Removes a job and its triggers, and cancels its runs. Its history stays."""
        return await self._insert("DeleteJob", request)

    async def run_job(self, **request: Unpack[requests.RunJobRequest]) -> int:
        """Runs a job now, apart from its schedule. If the job does not overlap, the run waits its turn."""
        return await self._insert("RunJob", request)

    async def pause(self, **request: Unpack[requests.PauseRequest]) -> int:
        """Holds a trigger, a job, a group, a tenant, a handler or the namespace, with their waiting runs and
        retries."""
        return await self._insert("Pause", request)

    async def resume(self, **request: Unpack[requests.ResumeRequest]) -> int:
        """Lifts a pause. A repeating trigger goes on at its next slot; a one-shot trigger that came due fires."""
        return await self._insert("Resume", request)

    async def delete_group(self, **request: Unpack[requests.DeleteGroupRequest]) -> int:
        """Deletes every job in a group. A large group takes several transactions."""
        return await self._insert("DeleteGroup", request)

    async def replace_group(self, **request: Unpack[requests.ReplaceGroupRequest]) -> int:
        """Makes a group hold exactly the given jobs, atomically."""
        return await self._insert("ReplaceGroup", request)

    async def delete_tenant(self, **request: Unpack[requests.DeleteTenantRequest]) -> int:
        """Deletes every job of a tenant. A large tenant takes several transactions."""
        return await self._insert("DeleteTenant", request)
